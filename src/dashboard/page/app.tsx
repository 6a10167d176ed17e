import { render, type VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { percent, plural } from "../../base/text.js";
import type { Overview } from "../api.js";
import { History } from "./history.js";
import { Limits } from "./limits.js";
import { LoadOverTime } from "./load.js";
import { MapView } from "./map.js";
import { Alert, Loaded } from "./parts.js";
import { PendingPlan } from "./plan.js";
import { usePolled } from "./polling.js";
import { TrafficView } from "./traffic.js";

/** The views that ask for their own data stay up while Docker is down. */
type View = { fromOverview: (props: { overview: Overview }) => VNode } | { alone: () => VNode };

const VIEWS = new Map<string, View>([
  ["Map", { fromOverview: MapView }],
  ["Load", { alone: LoadOverTime }],
  ["Plan", { fromOverview: PendingPlan }],
  ["Traffic", { fromOverview: TrafficView }],
  ["Limits", { alone: Limits }],
  ["History", { alone: History }],
]);

const anchorOf = (name: string): string => `#${name.toLowerCase()}`;
const currentView = (): string => [...VIEWS.keys()].find((name) => anchorOf(name) === location.hash) ?? "Map";

function summary({ nodes, services, imbalance, peak, mode, moving }: Overview): string {
  const size = `${plural(nodes.length, "node")}, ${plural(services.length, "service")}`;
  const work = moving === undefined ? "" : ` · moving ${moving}`;
  return `${size} · peak ${percent(peak)} · imbalance ${imbalance.toFixed(3)} · mode: ${mode}${work}`;
}

function App(): VNode {
  const [name, setName] = useState(currentView);
  useEffect(() => addEventListener("hashchange", () => setName(currentView())), []);
  const polled = usePolled<Overview>("api/overview");
  const view = VIEWS.get(name)!;
  return (
    <>
      <header>
        <h1>swarmopt</h1>
        <span class="faint">{polled.data && summary(polled.data)}</span>
        <nav aria-label="Views">
          {[...VIEWS.keys()].map((each) => (
            <a href={anchorOf(each)} aria-current={each === name ? "page" : undefined}>
              {each}
            </a>
          ))}
        </nav>
      </header>
      <main>
        {polled.data?.alerts.map((text) => (
          <Alert text={text} />
        ))}
        {"alone" in view ? (
          <view.alone />
        ) : (
          <Loaded polled={polled} show={(overview) => <view.fromOverview overview={overview} />} />
        )}
      </main>
    </>
  );
}

render(<App />, document.body);
