import { render, type VNode } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import { plural } from "../../base/text.js";
import type { Overview } from "../api.js";
import { addressOf, useAddress } from "./address.js";
import { Attention } from "./attention.js";
import { Limits } from "./limits.js";
import { LoadOverTime } from "./load.js";
import { directoryOf, Names } from "./names.js";
import { NodeMap } from "./nodes.js";
import { Alert, clock, Loaded } from "./parts.js";
import { PendingPlan } from "./plan.js";
import { type Polled, usePolled } from "./polling.js";
import { PolledSections } from "./sections.js";
import { Services } from "./services.js";
import { NodePage, ServicePage } from "./subject.js";
import { Timeline } from "./timeline.js";
import { TrafficView } from "./traffic.js";
import { Work } from "./work.js";

/** `rest` is the address after its first part. */
type Page = (overview: Polled<Overview>, rest: string[]) => VNode;

const ofOverview =
  (View: (props: { overview: Overview }) => VNode): Page =>
  (polled) => <Loaded polled={polled} show={(overview) => <View overview={overview} />} />;

/** Those that ask for their own data stay up while Docker is down. */
const TABS = new Map<string, Page>([
  ["attention", ({ data }) => <Attention overview={data} />],
  ["nodes", ofOverview(NodeMap)],
  ["services", ofOverview(Services)],
  ["timeline", () => <Timeline />],
  ["load", ({ data }, [range]) => <LoadOverTime range={range} hot={data?.hot} />],
  ["capacity", () => <PolledSections path="api/capacity" />],
  ["plan", ofOverview(PendingPlan)],
  ["traffic", ofOverview(TrafficView)],
  ["limits", () => <Limits />],
]);

const SUBJECTS = new Map<string, Page>([
  ["node", ({ data }, [name = "", range]) => <NodePage key={name} name={name} range={range} hot={data?.hot} />],
  ["service", (_, [name = "", range]) => <ServicePage key={name} name={name} range={range} />],
]);

/** Addresses that people have bookmarked. */
const FORMER = new Map([
  ["map", "nodes"],
  ["history", "timeline"],
]);

const capitalised = (word: string): string => word[0]!.toUpperCase() + word.slice(1);

function summary({ nodes, services, mode, simulated, at }: Overview): string {
  const size = `${plural(nodes.length, "node")}, ${plural(services.length, "service")}`;
  return `${simulated ? "A simulated swarm of " : ""}${size} · mode: ${mode} · as of ${clock(at)}`;
}

function App(): VNode {
  const [first = "", ...rest] = useAddress();
  const known = FORMER.get(first) ?? first;
  const isSubject = SUBJECTS.has(known);
  const tab = isSubject ? `${known}s` : TABS.has(known) ? known : "attention";
  const title = isSubject ? (rest[0] ?? "") : capitalised(tab);
  const polled = usePolled<Overview>("api/overview");
  const overview = polled.data;
  const directory = useMemo(() => directoryOf(overview), [overview]);
  useEffect(() => {
    document.title = `${title} · swarmopt`;
    scrollTo(0, 0);
  }, [title]);
  return (
    <Names.Provider value={directory}>
      <header>
        <a class="brand" href="#attention">
          swarmopt
        </a>
        <span class="faint">{overview && summary(overview)}</span>
        <nav aria-label="Pages">
          {[...TABS.keys()].map((each) => (
            <a href={addressOf(each)} aria-current={each === tab ? "page" : undefined}>
              {capitalised(each)}
            </a>
          ))}
        </nav>
      </header>
      <main key={known}>
        {tab !== "attention" && overview?.alerts.map((text) => <Alert text={text} />)}
        {tab !== "attention" && overview && <Work work={overview.work} now={overview.at} isBrief={tab !== "plan"} />}
        {(SUBJECTS.get(known) ?? TABS.get(tab)!)(polled, rest)}
        {overview?.simulated && (
          <footer class="faint small">
            This swarm is made up. Its commands are examples: in a terminal they would act on your own swarm.
          </footer>
        )}
      </main>
    </Names.Provider>
  );
}

render(<App />, document.body);
