import { spawn } from "node:child_process";
import { Agent } from "node:http";
import type { Socket } from "node:net";
import { Duplex } from "node:stream";
import { codeOf, UserError } from "../base/errors.js";
import { printable, shellWord } from "../base/text.js";
import { SwarmError } from "../cluster/swarm.js";
import type { Endpoint } from "./endpoint.js";

type SshEndpoint = Extract<Endpoint, { kind: "ssh" }>;

function explain({ address }: SshEndpoint, complaint: string): UserError {
  if (/Host key verification failed|IDENTIFICATION HAS CHANGED/.test(complaint))
    return new UserError(`The host key of ${address} is unknown or has changed. Connect once with ssh, and check it.`);
  const last = printable(complaint.trim().split("\n").at(-1)!.trim()).slice(0, 200).replace(/\.$/, "");
  return new SwarmError(
    "unavailable",
    `Cannot reach Docker at ${address}: ${last || "ssh ended"}. Check that \`docker -H ${address} info\` works without a prompt.`,
  );
}

/** One connection to the remote engine, with as much of a socket's manners as Node's HTTP client uses. */
function dial(endpoint: SshEndpoint): Duplex {
  const { host, port, user, socket } = endpoint;
  const options = [
    "-T",
    "-o",
    "BatchMode=yes",
    "-o",
    "ConnectTimeout=20",
    ...(user ? ["-l", user] : []),
    ...(port ? ["-p", port] : []),
  ];
  const remote = ["docker", ...(socket ? [shellWord(`--host=unix://${socket}`)] : []), "system", "dial-stdio"];
  // In a group of its own, so that Ctrl-C does not cut the line while a move is being ended safely.
  const child = spawn("ssh", [...options, "--", host, ...remote], { detached: true });
  let complaint = "";
  child.stderr.on("data", (text: Buffer) => (complaint = (complaint + text.toString()).slice(-2000)));
  child.stdin.on("error", () => {});
  const stream = new Duplex({
    read: () => child.stdout.resume(),
    write: (chunk: Buffer, _encoding, done) => child.stdin.write(chunk, () => done()),
    final: (done) => child.stdin.end(done),
    destroy: (error, done) => (child.kill(), done(error)),
  });
  child.stdout.on("data", (chunk: Buffer) => stream.push(chunk) || child.stdout.pause());
  child.on("error", (error) =>
    stream.destroy(
      codeOf(error) === "ENOENT" ? new UserError("ssh:// needs the ssh program. Install OpenSSH's client.") : error,
    ),
  );
  child.on("close", (status) => (status === 0 ? stream.push(null) : stream.destroy(explain(endpoint, complaint))));

  // An idle connection must not keep the process alive.
  const handles = [child, ...([child.stdin, child.stdout, child.stderr] as unknown as Socket[])];
  const unchanged = (): Duplex => stream;
  return Object.assign(stream, {
    ref: () => handles.forEach((handle) => handle.ref()),
    unref: () => handles.forEach((handle) => handle.unref()),
    setKeepAlive: unchanged,
    setNoDelay: unchanged,
    setTimeout: unchanged,
  });
}

/** Tunnels through the user's own ssh, as the docker client does, so that their config and known hosts apply. */
export function sshAgent(endpoint: SshEndpoint): Agent {
  // sshd starts to drop connections past ten at once.
  const agent = new Agent({ keepAlive: true, maxSockets: 4 });
  return Object.assign(agent, { createConnection: () => dial(endpoint) });
}
