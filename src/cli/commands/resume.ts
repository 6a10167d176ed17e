import { resumeSwarm } from "../../control/actions/pause.js";
import { connectSwarm } from "../../docker/swarm.js";
import type { Run } from "../command.js";
import { printResult } from "../terminal.js";

export const run: Run = async ({ format }) => {
  const lifted = await resumeSwarm(await connectSwarm());
  const lead = lifted ? "Resumed." : "swarmopt was not paused.";
  printResult(format, { lifted: lifted ?? null }, [`${lead} Earlier failed moves no longer hold it back.`]);
};
