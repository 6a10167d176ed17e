// Moves behind the ingress network on Docker 28 and cgroup v2, in test/lab/modern-vm. Needs root. `--moves` sets how many.
// It takes about three minutes, and half a minute more for each move.
import { runInModernVm } from "../test/support/modern-vm.js";

/** The ports of lab-ingress/servers.js. Each way of stopping that swarmopt advises has a control without it. */
const SERVERS = [
  { port: 8001, title: "Exits at once", isControl: true },
  { port: 8002, title: "Closes idle connections, and answers the requests under way" },
  { port: 8003, title: "Serves on, and answers with `Connection: close`", isAdvised: true },
  { port: 8004, title: "Has `stop_signal: SIGCONT`, and keeps connections for ever", isControl: true },
  { port: 8005, title: "Has `stop_signal: SIGCONT`, and ends connections at 2 s of age", isAdvised: true },
];
/** A connection has a request under way a third of the time, so a control can come through a few moves by luck. */
const MOVES_FOR_CONTROLS = 10;
const ADVICE = ["Connection: close", "stop_signal: SIGCONT", "stop_grace_period"];

const cell = ({ failures, requests }) =>
  `${failures.length} of ${requests}${failures.length > 0 ? ` (${[...new Set(failures)].join(", ")})` : ""}`;

export async function run({ short, log, moves = short ? 2 : 20 }) {
  const play = ["bench/lab-ingress/play.js", JSON.stringify({ moves, ports: SERVERS.map(({ port }) => port) })];
  const { engine, counts, traffic, said } = await runInModernVm(play, { log, seconds: 600 + 90 * moves });
  const countOf = (port, keepAlive) => counts.find((each) => each.port === port && each.keepAlive === keepAlive);
  const [fresh, kept] = [false, true].map((keepAlive) => SERVERS.map(({ port }) => countOf(port, keepAlive)));
  const advised = kept.filter((_, at) => SERVERS[at].isAdvised);
  const controls = kept.filter((_, at) => SERVERS[at].isControl);
  const isClean = ({ requests, failures }) => requests > 0 && failures.length === 0;
  const checks = [
    ["No request on a new connection fails", fresh.every(isClean)],
    ["Most keep-alive requests reuse a connection", kept.every(({ reused, requests }) => reused > requests / 2)],
    ["None fails where the server stops as advised", advised.every(isClean)],
    ...(moves < MOVES_FOR_CONTROLS
      ? []
      : [["Some fail in each control", controls.every(({ failures }) => failures.length > 0)]]),
    ["`swarmopt move --dry-run` gives that advice", ADVICE.every((words) => said.replace(/\s+/g, " ").includes(words))],
    [
      "Traffic to the virtual IP is measured without `/proc/net/nf_conntrack`",
      traffic.some(({ from, to, bytesPerSecond }) => from === "caller" && to === "web" && bytesPerSecond > 0),
    ],
  ];
  if (checks.some(([, holds]) => !holds)) process.exitCode = 1;
  return [
    {
      title: `Failed requests in ${moves} moves behind the ingress network (${engine})`,
      columns: ["When told to stop, the server", "New connections", "Keep-alive"],
      rows: SERVERS.map(({ title }, at) => [title, cell(fresh[at]), cell(kept[at])]),
    },
    { title: "Checks", columns: ["Check", "Holds"], rows: checks.map(([what, holds]) => [what, holds ? "yes" : "NO"]) },
  ];
}
