import { once } from "node:events";
import { readFileSync, rmSync, statSync } from "node:fs";
import { request } from "node:https";
import { join } from "node:path";
import { createServer } from "node:tls";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Channel, parseAddress, ReportRefused } from "../../../src/agent/channel.js";
import { Outbox, OUTBOX_LIMITS } from "../../../src/agent/outbox.js";
import { FailureLog } from "../../../src/agent/failure-log.js";
import { createSecrets, loadAgentTokens, loadServerSecrets } from "../../../src/config/secrets.js";
import { REPORT_LIMITS } from "../../../src/protocol/report.js";
import { newToken, parseTokens } from "../../../src/protocol/token.js";
import { SERVER_LIMITS, startAgentServer } from "../../../src/server/agent-server.js";
import { keptLog, scratchFolder, writeFiles } from "../../support/fake-host.js";

const host = "127.0.0.1";
const REPLY = { version: 1, paths: ["/srv"] };
const REPORT = {
  version: 1,
  nodeId: "n1",
  sentAt: 1,
  agentVersion: "1",
  source: "cgroup-v2",
  host: { cpu: 1, memory: 1 },
  samples: [],
  containers: [],
  paths: [],
};

async function newSecrets() {
  const folder = join(scratchFolder(), "secrets");
  await createSecrets(folder);
  return { folder, ...loadServerSecrets(folder, {}) };
}

function channelTo(port) {
  const channel = new Channel({ host, port });
  onTestFinished(() => channel.close());
  return (tokens, report = REPORT) => channel.send(tokens, async () => report);
}

async function serve() {
  const [secrets, log, onReport] = [await newSecrets(), keptLog(), vi.fn(() => REPLY)];
  const server = await startAgentServer({ secrets, host, port: 0, onReport, log });
  onTestFinished(() => server.close());
  return { secrets, tokens: secrets.agentTokens, log, onReport, server, send: channelTo(server.port) };
}

/** The status of a request. Without `body`, only its headers are ever sent. */
async function statusOf(port, headers, body) {
  const call = request({ host, port, method: "POST", path: "/v1/report", headers, rejectUnauthorized: false });
  if (body === undefined) call.flushHeaders();
  else call.end(body);
  const [response] = await once(call, "response");
  call.destroy();
  return response.statusCode;
}

describe("the channel", () => {
  test("carries reports and replies, also after the manager restarts", async () => {
    const { send, secrets, tokens, onReport, server, log } = await serve();
    expect(await send(tokens, { ...REPORT, fromANewerRelease: 1 })).toEqual(REPLY);
    expect(await send(tokens)).toEqual(REPLY);
    await server.close();
    await expect(send(tokens)).rejects.toThrow(`port ${server.port}`);
    const again = await startAgentServer({ secrets, host, port: server.port, onReport, log });
    onTestFinished(() => again.close());
    await send(tokens);
    expect(onReport.mock.calls).toEqual([[REPORT], [REPORT], [REPORT]]);
  });

  test("sends not one byte to a server with another certificate", async () => {
    const [ours, theirs] = [await newSecrets(), await newSecrets()];
    const heard = [];
    const stranger = createServer({ key: theirs.pem, cert: theirs.pem }, (socket) =>
      socket.on("data", (bytes) => heard.push(bytes)).on("error", () => {}),
    );
    await once(stranger.listen(0, host), "listening");
    await expect(channelTo(stranger.address().port)(ours.agentTokens)).rejects.toThrow("certificate is not the one");
    await once(stranger.close(), "close");
    expect(heard).toEqual([]);
  });

  test("refuses a wrong token before the body, then slows its sender, but never locks out the right one", async () => {
    const { send, tokens, server, onReport, log } = await serve();
    expect(await statusOf(server.port, { "content-length": 100 })).toBe(401);
    const wrong = [{ ...tokens[0], secret: "0".repeat(64) }];
    const attempts = Array.from({ length: 2 * SERVER_LIMITS.refusalsPerAddress + 1 }, () => send(wrong));
    const reasons = (await Promise.allSettled(attempts)).map(({ reason }) => reason.message);
    expect(reasons[0]).toContain("The agent token is wrong");
    expect(reasons).toContain("Too many requests with a wrong agent token.");
    expect(onReport).not.toHaveBeenCalled();
    expect(log.lines).toHaveLength(1);
    expect(await send(tokens)).toEqual(REPLY);
  });

  test("refuses a bad report, and says why", async () => {
    const { send, tokens, server, onReport } = await serve();
    await expect(send(tokens, { ...REPORT, host: { cpu: -1, memory: 1 } })).rejects.toThrow(/malformed: host\.cpu/);
    const headers = { authorization: `Bearer ${tokens[0].secret}`, "content-type": "application/json" };
    expect(await statusOf(server.port, headers, "{")).toBe(400);
    expect(await statusOf(server.port, { ...headers, "content-type": "text/plain" }, "{}")).toBe(415);
    expect(await statusOf(server.port, { ...headers, "content-length": REPORT_LIMITS.bytes + 1 })).toBe(413);
    expect(onReport).not.toHaveBeenCalled();
  });

  test("limits each node's rate by itself", async () => {
    const { send, tokens } = await serve();
    const flood = async () => {
      for (let count = 0; count <= 2 * SERVER_LIMITS.reportsPerNode; count++) await send(tokens);
    };
    await expect(flood()).rejects.toThrow("too often");
    expect(await send(tokens, { ...REPORT, nodeId: "n2" })).toEqual(REPLY);
  });

  test("keeps a manager's own failure to itself, and leaves the report to be sent again", async () => {
    const { send, tokens, onReport } = await serve();
    onReport.mockImplementation(() => {
      throw new Error("disk full");
    });
    const error = await send(tokens).catch((reason) => reason);
    expect(error.message).toBe("The manager cannot take reports now; see its log.");
    expect(error).not.toBeInstanceOf(ReportRefused);
  });

  test("rotates its certificate and token with no gap", async () => {
    const { send, tokens, server } = await serve();
    const next = await newSecrets();
    const both = [...tokens, ...next.agentTokens];
    expect(await send(both)).toEqual(REPLY);
    server.rotate({ pem: next.pem, agentTokens: both });
    expect(await send(both)).toEqual(REPLY);
    expect(await channelTo(server.port)(next.agentTokens)).toEqual(REPLY);
  });

  test("names a port that is in use", async () => {
    const { secrets, server, log, onReport } = await serve();
    await expect(startAgentServer({ secrets, host, port: server.port, onReport, log })).rejects.toMatchObject({
      name: "UserError",
      message: expect.stringContaining("the port is in use"),
    });
  });

  test("reads a manager's address in each spelling", () => {
    const property = fc.property(fc.oneof(fc.ipV4(), fc.ipV6(), fc.domain()), fc.nat(65_534), (name, below) => {
      const port = below + 1;
      expect(parseAddress(name, 7)).toEqual({ host: name, port: 7 });
      expect(parseAddress(name.includes(":") ? `[${name}]:${port}` : `${name}:${port}`, 7)).toEqual({
        host: name,
        port,
      });
    });
    fc.assert(property, { seed: 1 });
    expect(() => parseAddress("manager:99999", 7)).toThrow("no address");
  });
});

describe("an outbox", () => {
  function outboxFor(manager) {
    const [log, delivered] = [keptLog(), []];
    const deliver = async (build) => {
      if (manager.fault) throw manager.fault;
      delivered.push(await build());
      return REPLY;
    };
    const sampler = { report: async (samples, paths) => ({ times: samples.map(({ at }) => at), paths }) };
    return {
      log,
      delivered,
      outbox: new Outbox(sampler, deliver, new FailureLog(log, { failed: "-", recovered: "+" })),
    };
  }

  test("keeps the newest samples through an outage, and sends them oldest first, in parts", async () => {
    const manager = { fault: new Error("away") };
    const { outbox, delivered, log } = outboxFor(manager);
    const tasks = Array.from({ length: OUTBOX_LIMITS.rowsPerReport / 2 });
    for (let at = 1; at < 100; at++) await outbox.post({ at, tasks });
    manager.fault = undefined;
    await outbox.post({ at: 100, tasks });
    expect(delivered).toHaveLength(OUTBOX_LIMITS.rows / OUTBOX_LIMITS.rowsPerReport);
    expect(delivered.at(-1)).toEqual({ times: [99, 100], paths: REPLY.paths });
    expect(log.lines.map(({ message }) => message)).toEqual(["-", "+"]);
  });

  test("drops what a manager will never take", async () => {
    const manager = { fault: new ReportRefused("malformed") };
    const { outbox, delivered } = outboxFor(manager);
    await outbox.post({ at: 1, tasks: [] });
    manager.fault = undefined;
    await outbox.post({ at: 2, tasks: [] });
    expect(delivered).toMatchObject([{ times: [2] }]);
  });
});

describe("secrets", () => {
  test("are private, and never replaced", async () => {
    const { folder, ...first } = await newSecrets();
    const modes = ["", "server.pem", "agent.token"].map((name) => statSync(join(folder, name)).mode & 0o777);
    expect(modes).toEqual([0o700, 0o600, 0o600]);
    expect(await createSecrets(folder)).toMatchObject({ agentToken: { created: false } });
    expect(loadServerSecrets(folder, {})).toEqual(first);
  });

  test("come from the variable, the folder or a Docker secret, however they were saved", async () => {
    const { folder, agentTokens } = await newSecrets();
    const [text, empty] = [readFileSync(join(folder, "agent.token"), "utf8").trim(), scratchFolder()];
    const docker = writeFiles(scratchFolder(), { swarmopt_agent_token: `\ufeff# in use\r\n"${text}"\r\n` });
    expect(loadAgentTokens(empty, { SWARMOPT_AGENT_TOKEN: text }, empty)).toEqual(agentTokens);
    expect(loadAgentTokens(empty, {}, docker)).toEqual(agentTokens);
    expect(() => loadAgentTokens(empty, {}, empty)).toThrow("swarmopt init");
    expect(loadServerSecrets(empty, {}, empty)).toBeUndefined();
  });

  test("that do not belong together are refused", async () => {
    const [{ folder }, other] = [await newSecrets(), await newSecrets()];
    expect(() => loadServerSecrets(writeFiles(folder, { "server.pem": other.pem }), {})).toThrow("was not made for");
    expect(() => loadServerSecrets(writeFiles(folder, { "server.pem": "?" }), {})).toThrow("does not hold");
    rmSync(join(folder, "server.pem"));
    await expect(createSecrets(folder)).rejects.toThrow("A manager needs both");
  });

  test("a token that is cut short, or is another audience's, is no token", () => {
    const token = newToken("agent", "a".repeat(64));
    const isRefused = (length) => parseTokens("agent", token.slice(0, length)) === undefined;
    fc.assert(fc.property(fc.nat(token.length - 1), isRefused), { seed: 1 });
    expect(parseTokens("agent", token.replace("agent", "spans"))).toBeUndefined();
  });
});

test("a stop waits for the last report to a daemon that was away a moment before", async () => {
  const got = [];
  let isAway = false;
  const deliver = async (build) => {
    if (isAway) throw new Error("reloading");
    await new Promise((resolve) => setImmediate(resolve));
    got.push(...(await build()).samples.map(({ at }) => at));
    return REPLY;
  };
  const outbox = new Outbox({ report: async (samples) => ({ samples }) }, deliver, new FailureLog(keptLog(), {}));
  await outbox.post({ at: 1, tasks: [] });
  isAway = true;
  await outbox.post({ at: 2, tasks: [] });
  isAway = false;
  void outbox.post({ at: 3, tasks: [] });
  await outbox.sent();
  expect(got).toEqual([1, 2, 3]);
});
