import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { printable } from "../../base/text.js";

const CONFIRMATION = 2000;
/** A browser would break a line after its hyphens. */
const FLAG = /^--[a-z-]{1,20}$/;

/** `navigator.clipboard` exists only over HTTPS and on localhost. Copying a selection works over plain HTTP too. */
function copy(element: HTMLElement): boolean {
  getSelection()?.selectAllChildren(element);
  return document.execCommand("copy");
}

/** A control character in a name must not reach a terminal by way of the clipboard. */
export function Command(props: { command: string }): VNode {
  const command = printable(props.command);
  const code = useRef<HTMLElement>(null);
  const [outcome, setOutcome] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setOutcome(undefined), CONFIRMATION);
    return () => clearTimeout(timer);
  }, [outcome]);
  return (
    <span class="command">
      <code ref={code}>
        {command.split(/( )/).map((word) => (FLAG.test(word) ? <span class="flag">{word}</span> : word))}
      </code>
      <button
        aria-label={`Copy ${command}`}
        onClick={() => setOutcome(copy(code.current!) ? "Copied" : "Press Ctrl-C")}
      >
        <span aria-live="polite">{outcome ?? "Copy"}</span>
      </button>
    </span>
  );
}
