import { readApplications } from "../../src/control/traces/applications.js";
import { Store } from "../../src/store/store.js";
import { TraceStore } from "../../src/store/traces.js";
import { Aggregator, AGGREGATOR_LIMITS } from "../../src/traces/aggregator.js";
import { parseExport } from "../../src/traces/formats/export.js";
import { settingsWith } from "./snapshots.js";
import { services, zipkin } from "./spans.js";

export const T = 1_800_000_000_000;
export const SHOP = services("shop_web", "shop_cart", "shop_db");
export const settings = settingsWith();

/** Ingest with a clock of its own. */
export function ingest(limits) {
  const store = Store.inMemory();
  const traces = new TraceStore(store.database);
  const aggregator = new Aggregator(settings.spans, { ...AGGREGATOR_LIMITS, ...limits });
  const tick = (now, all) => traces.addSeconds(aggregator.drain(now, all));
  const send = (spans, now = T, write = zipkin) => {
    aggregator.add(parseExport(JSON.stringify(write(spans))).spans, now);
    tick(now);
  };
  const read = (from, to, known = SHOP) => readApplications({ store, settings, services: known }, { from, to });
  const finish = (known) => (tick(T + 1e6, true), read(T, T + 1000, known));
  return { aggregator, traces, send, tick, read, finish };
}

export const edgesOf = ({ edges }) => edges.map((edge) => `${edge.api} ${edge.function} ${edge.callsPerSecond}`);
export const callsOf = ({ calls }) => calls.map(({ from, to, callsPerSecond }) => `${from} ${to} ${callsPerSecond}`);

/** As Brave writes it: a server span has its client's id. */
export function withSharedIds(trace) {
  const [root, first, , second, , query] = trace;
  const server = (client, span) => ({ ...span, id: client.id, parent: client.parent, shared: true });
  return [root, first, server(first, trace[2]), second, server(second, trace[4]), { ...query, parent: second.id }];
}
