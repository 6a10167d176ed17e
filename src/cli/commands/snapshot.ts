import { ownHostname } from "../../cluster/node-names.js";
import type { Run } from "../command.js";
import { renderSnapshot } from "../render/snapshot.js";
import { withController } from "../session.js";
import { printResult } from "../terminal.js";

export const run: Run = ({ settings, text }) =>
  withController(settings, { actor: "snapshot", access: "read" }, async ({ observer }) => {
    // The config's rules are written in, but a flag's permission to restart is not a fact about the swarm.
    const { snapshot } = await observer.observe({ ...settings, plan: { ...settings.plan, allowRestart: [] } });
    const nodes = snapshot.nodes.map((node) => ({ ...node, hostname: ownHostname(node), sharedHostname: undefined }));
    printResult(text("format") === "table" ? "table" : "json", { ...snapshot, nodes }, renderSnapshot(snapshot));
  });
