import type { VNode } from "preact";
import { groupBy } from "../../base/collections.js";
import { plural } from "../../base/text.js";
import type { AttentionView, Concern, Overview } from "../api.js";
import { Command } from "./command.js";
import { Prose } from "./names.js";
import { clock, Loaded } from "./parts.js";
import { usePolled } from "./polling.js";
import { Work } from "./work.js";

const SEVERITY_WORDS = { critical: "Critical", warning: "Warning", notice: "Can wait" };
/** Thirty hot nodes must not push a leak off the screen. */
const MOST_OF_A_KIND = 2;

function Card({ concern }: { concern: Concern }): VNode {
  const { severity, title, evidence, advice, command, names, since } = concern;
  return (
    <article class={`concern ${severity}`}>
      <div>
        <h3>
          <span class="badge">{SEVERITY_WORDS[severity]}</span> <Prose text={title} names={names} />
          {since !== undefined && <span class="faint small"> Since {clock(since)}.</span>}
        </h3>
        <div class="evidence">
          {evidence.map((line) => (
            <p>
              <Prose text={line} names={names} />
            </p>
          ))}
        </div>
        {advice && (
          <p class="advice">
            <Prose text={advice} />
          </p>
        )}
      </div>
      <Command command={command} />
    </article>
  );
}

const card = (concern: Concern): VNode => (
  <Card key={`${concern.kind} ${concern.names[0] ?? concern.title} ${concern.command}`} concern={concern} />
);

export function Concerns({ concerns }: { concerns: Concern[] }): VNode {
  const groups = [...groupBy(concerns, ({ severity, kind }) => `${severity} ${kind}`)];
  return (
    <>
      {groups.map(([key, group]) => {
        const shown = group.length > MOST_OF_A_KIND + 1 ? MOST_OF_A_KIND : group.length;
        return (
          <div key={key}>
            {group.slice(0, shown).map(card)}
            {shown < group.length && (
              <details class="more">
                <summary>{`${group.length - shown} more ${group[0]!.kind}`}</summary>
                {group.slice(shown).map(card)}
              </details>
            )}
          </div>
        );
      })}
    </>
  );
}

function headline({ concerns, unchecked }: AttentionView): string {
  const count = concerns.filter(({ severity }) => severity !== "notice").length;
  const critical = concerns.filter(({ severity }) => severity === "critical").length;
  if (count === 0)
    return unchecked.length > 0 ? "Nothing found so far, but not all is checked." : "Nothing needs attention now.";
  const grave = critical > 0 && critical < count ? `, and ${critical} ${critical === 1 ? "is" : "are"} critical` : "";
  return `${plural(count, "thing")} ${count === 1 ? "needs" : "need"} attention now${grave}.`;
}

export function Attention({ overview }: { overview?: Overview }): VNode {
  const show = (view: AttentionView): VNode => {
    const pressing = view.concerns.filter(({ severity }) => severity !== "notice");
    const waiting = view.concerns.filter(({ severity }) => severity === "notice");
    return (
      <>
        <h1>{headline(view)}</h1>
        {view.unchecked.length > 0 && <p class="faint">{view.unchecked.join(" ")}</p>}
        {overview && <Work work={overview.work} now={overview.at} />}
        <Concerns concerns={pressing} />
        {waiting.length > 0 && <h2>When there is time</h2>}
        <Concerns concerns={waiting} />
      </>
    );
  };
  return <Loaded polled={usePolled<AttentionView>("api/attention")} show={show} />;
}
