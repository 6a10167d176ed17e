import { z } from "zod";
import { SECOND } from "../base/units.js";
import { validate } from "../base/validate.js";
import type { DockerClient } from "./client.js";
import { type TaskIdentity, taskOf } from "./local-containers.js";

/** `at` is by the node's wall clock. `killed` means that Docker itself sent SIGKILL, as for `docker kill`. */
export type ContainerEvent = {
  action: "oom" | "die" | "killed";
  containerId: string;
  at: number;
  task?: TaskIdentity;
  exitCode?: number;
};

const eventSchema = z.object({
  Action: z.string(),
  Actor: z.object({ ID: z.string().regex(/^\w+$/), Attributes: z.record(z.string(), z.string()).nullish() }),
  timeNano: z.number(),
});

/** The answer has one JSON object a line. The client parses it if there is just one, and else gives its bytes. */
function objectsIn(answer: unknown): unknown[] {
  if (!Buffer.isBuffer(answer)) return answer ? [answer] : [];
  const lines = answer.toString().split("\n");
  return lines.filter((line) => line.trim() !== "").map((line): unknown => JSON.parse(line));
}

/** The OOM notices, ends and kills of containers from `since` until now, oldest first. An engine keeps its last 256 events. */
export async function readContainerEvents(client: DockerClient, since: number): Promise<ContainerEvent[]> {
  const answer = await client.get("/events", {
    since: (since / SECOND).toFixed(3),
    until: (Date.now() / SECOND).toFixed(3),
    filters: { type: ["container"], event: ["oom", "die", "kill"] },
  });
  const events = validate(z.array(eventSchema), objectsIn(answer), "Docker's list of events", "Check DOCKER_HOST.");
  return events.flatMap(({ Action, Actor, timeNano }): ContainerEvent[] => {
    const attributes = Actor.Attributes ?? {};
    const event = { containerId: Actor.ID, at: timeNano / 1e6, task: taskOf(attributes) };
    if (Action === "oom") return [{ ...event, action: "oom" }];
    if (Action === "die") return [{ ...event, action: "die", exitCode: Number(attributes.exitCode) }];
    return Action === "kill" && attributes.signal === "9" ? [{ ...event, action: "killed" }] : [];
  });
}
