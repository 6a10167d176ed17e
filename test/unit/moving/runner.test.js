import { expect, test } from "vitest";
import { z } from "zod";
import { SwarmError } from "../../../src/cluster/swarm.js";
import { ACTION_KINDS } from "../../../src/control/actions/registry.js";
import { resumeAction, runAction } from "../../../src/control/actions/runner.js";

/** A kind that only notes what it is asked, with a swarm that holds nothing but `open`. */
function stage({ fail, refuse, open } = {}) {
  const log = [];
  const step = (name, error) => ({ name, perform: async () => (log.push(name), error ? Promise.reject(error) : true) });
  const kind = {
    name: "paint",
    version: 2,
    details: z.object({ service: z.string() }),
    recovery: [step("undo")],
    check: async () =>
      refuse ? { refusal: { ok: false, message: "No." } } : { details: { service: "web" }, steps: [step("do", fail)] },
    conclude: async ({ failure }) => ({ ok: failure === undefined, message: failure ?? "Painted." }),
  };
  const lease = { name: "swarmopt-lease", labels: { "swarmopt.state": JSON.stringify({ journal: open }) } };
  const context = {
    swarm: { records: async () => [lease] },
    lease: { setJournal: async (journal) => log.push(journal ? `open ${journal.kind} ${journal.version}` : "close") },
    record: ({ topic, kind: result, subject }) => log.push(`${topic} ${subject} ${result}`),
  };
  return { log, kind, context, run: () => runAction(context, kind, {}) };
}

test("an action is journalled before its first step, and recorded before its journal is closed", async () => {
  const { log, run } = stage();
  expect(await run()).toEqual({ ok: true, message: "Painted." });
  expect(log).toEqual(["open paint 2", "do", "paint web done", "close"]);
});

test("a refused action writes nothing, and none starts while another is open", async () => {
  const [refused, second] = [stage({ refuse: true }), stage({ open: { id: "a", startedAt: 0, service: "db" } })];
  expect(await refused.run()).toMatchObject({ ok: false });
  await expect(second.run()).rejects.toThrow("A move of db was interrupted");
  expect([refused.log, second.log]).toEqual([[], []]);
});

test("a step that fails is recovered at once, unless the swarm is out of reach", async () => {
  const [failed, cutOff] = ["forbidden", "unavailable"].map((kind) => stage({ fail: new SwarmError(kind, kind) }));
  await expect(failed.run()).rejects.toThrow("forbidden");
  await expect(cutOff.run()).rejects.toThrow("unavailable");
  expect(failed.log).toEqual(["open paint 2", "do", "undo", "paint web failed", "close"]);
  expect(cutOff.log).toEqual(["open paint 2", "do"]);
});

test.each([
  { kind: "paint", version: 3 },
  { kind: "sculpt", version: 1 },
])("a journal of a later release, %j, is left open", async (later) => {
  const { log, kind, context } = stage();
  const resume = async (journal) => resumeAction(context, [kind], { id: "a", service: "web", ...journal });
  await expect(resume(later)).rejects.toThrow("with the release that began it");
  expect(log).toEqual([]);
  await resume({ kind: "paint", version: 1 });
  expect(log).toEqual(["undo", "paint web done", "close"]);
});

test("each kind has a name of its own", () => {
  expect(new Set(ACTION_KINDS.map(({ name }) => name)).size).toBe(ACTION_KINDS.length);
});
