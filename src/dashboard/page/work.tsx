import type { VNode } from "preact";
import { formatDuration } from "../../base/units.js";
import type { WorkView } from "../api.js";
import { Prose } from "./names.js";

/** More steps than this are shown by the bar alone. */
const MOST_STEPS = 8;

function Steps({ steps, step }: WorkView): VNode {
  if (steps.length > MOST_STEPS) return <progress max={steps.length} value={step} />;
  return (
    <ol class="steps">
      {steps.map((name, index) => (
        <li class={index < step ? "done" : ""} aria-current={index === step ? "step" : undefined}>
          {name}
        </li>
      ))}
    </ol>
  );
}

/** What swarmopt is doing now. `now` is by the daemon's clock. */
export function Work({ work, now, isBrief }: { work: WorkView[]; now: number; isBrief?: boolean }): VNode | null {
  if (work.length === 0) return null;
  if (isBrief)
    return (
      <p class="work brief">
        {work.map(({ title }) => `${title}. `)}
        <a href="#plan">See its progress.</a>
      </p>
    );
  return (
    <section class="work" aria-label="Under way">
      {work.map((each) => (
        <div>
          <p>
            <b>
              <Prose text={each.title} />
            </b>
            <span class="faint">, for {formatDuration(Math.max(1000, now - each.since))} now.</span>
          </p>
          <Steps {...each} />
          {each.detail && <p class="faint small">{each.detail}</p>}
        </div>
      ))}
    </section>
  );
}
