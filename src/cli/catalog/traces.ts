import type { Command } from "../command.js";
import { FORMAT_FLAGS } from "../flags.js";

export const TRACES_COMMANDS: Command[] = [
  {
    usage: "traces [action] [files..]",
    summary: "Show applications and their response times, or import traces",
    positionals: { action: "import, to read files", files: "JSON exports of Jaeger, Zipkin v2 or OTLP" },
    flags: {
      since: { type: "string", describe: "How far back to look [default: 15m]" },
      imported: { type: "boolean", describe: "Show the imported files, not the spans that the daemon received" },
      snapshot: { type: "string", describe: "Map names to the services of this snapshot file, without Docker" },
      replace: { type: "boolean", describe: "With import: forget earlier imports" },
      ...FORMAT_FLAGS,
    },
    examples: [
      ["traces --since 1h", "Applications, response times, and names that fit no service"],
      ["traces import jaeger.json zipkin.json.gz", "Import exports; this needs no Docker"],
    ],
    load: () => import("../commands/traces.js"),
  },
];
