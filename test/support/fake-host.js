import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { release, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";

/** A folder that lasts for one test. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "swarmopt-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function writeFiles(folder, files) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

/** A log that keeps its lines. */
export function keptLog() {
  const lines = [];
  const keep = (level) => (fields, message) => lines.push({ level, message, ...fields });
  return { lines, debug: keep("debug"), info: keep("info"), warn: keep("warn"), error: keep("error") };
}

/** An engine for the layouts and faults that the lab cannot show. Set `down` to make every call fail. */
export function fakeEngine(containers = {}, others = {}) {
  const info = { Name: "node1", KernelVersion: release(), NCPU: 64, MemTotal: 2 ** 40, DockerRootDir: "/docker" };
  const engine = {
    calls: [],
    down: false,
    swarm: { NodeID: "n1", LocalNodeState: "active", RemoteManagers: [] },
    async get(path) {
      engine.calls.push(path);
      if (engine.down) throw new Error("Docker is not running");
      if (path === "/info") return { ...info, Swarm: engine.swarm };
      if (path === "/containers/json") return Object.keys(containers).map((Id) => ({ Id }));
      return others[path] ?? containers[/^\/containers\/(\w+)\/json$/.exec(path)?.[1]];
    },
    find: (path) => engine.get(path),
  };
  return engine;
}

/** What inspecting the container of task `t1`, in slot 3 of `web`, gives. */
export function taskContainer(overrides = {}) {
  const Labels = {
    "com.docker.swarm.task.id": "t1",
    "com.docker.swarm.task.name": "web.3.t1",
    "com.docker.swarm.service.name": "web",
  };
  return { State: { Running: true, Pid: 77 }, Config: { Labels }, HostConfig: {}, Mounts: [], ...overrides };
}
