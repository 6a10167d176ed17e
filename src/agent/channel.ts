import type { IncomingMessage } from "node:http";
import { Agent, request } from "node:https";
import { isIPv6 } from "node:net";
import { TLSSocket } from "node:tls";
import { z } from "zod";
import { codeOf, messageOf, UserError } from "../base/errors.js";
import { formatDuration, SECOND } from "../base/units.js";
import { validate } from "../base/validate.js";
import { type Reply, replySchema, type Report, REPORT_LIMITS, REPORT_PATH } from "../protocol/report.js";
import { plainFingerprint, type Token } from "../protocol/token.js";

export type Address = { host: string; port: number };

/** The manager will never take this report, so sending it again is no use. */
export class ReportRefused extends UserError {}

const DEADLINE = 15 * SECOND;
const refusalSchema = z.object({ error: z.string().max(1000) });

/** "host", "host:port", an IPv6 address, or "[address]:port". */
export function parseAddress(text: string, defaultPort: number): Address {
  if (isIPv6(text)) return { host: text, port: defaultPort };
  const match = /^(?:https:\/\/)?(?:\[([^\]]+)\]|([\w.-]+))(?::(\d+))?\/?$/i.exec(text);
  const port = Number(match?.[3] ?? defaultPort);
  if (!match || port < 1 || port > 65_535)
    throw new UserError(`agent.managers has ${JSON.stringify(text)}, which is no address. Write HOST or HOST:PORT.`);
  return { host: match[1] ?? match[2]!, port };
}

async function readAnswer(response: IncomingMessage): Promise<unknown> {
  let text = "";
  for await (const piece of response.setEncoding("utf8")) {
    text += String(piece);
    if (text.length > REPORT_LIMITS.bytes) throw new UserError("The manager's reply is too long. Check agent.port.");
  }
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

async function readReply(response: IncomingMessage): Promise<Reply> {
  const answer = await readAnswer(response);
  const status = response.statusCode;
  if (status === 200) return validate(replySchema, answer, "The manager's reply", "Upgrade this agent.");
  const reason = refusalSchema.safeParse(answer).data?.error ?? `The manager answered ${status}.`;
  if (status === 400 || status === 413) throw new ReportRefused(`${reason} Run one release on every node.`);
  throw new UserError(status === 401 ? `${reason} Copy agent.token again from that manager.` : reason);
}

export class NothingListens extends UserError {}

function explain(error: unknown, port: number): unknown {
  if (error instanceof UserError) return error;
  if (codeOf(error) === "ECONNREFUSED")
    return new NothingListens(`Nothing listens on port ${port}. That is fine if this manager runs no swarmopt daemon.`);
  const cause = codeOf(error) === "ABORT_ERR" ? `No answer within ${formatDuration(DEADLINE)}` : messageOf(error);
  return new UserError(`${cause.trim()}. Check that TCP port ${port} is open from this node to that manager.`);
}

/** An HTTPS connection to one manager, kept open between reports, that trusts a certificate by its fingerprint. */
export class Channel {
  // A resumed session would show no certificate. No authority vouches for ours: `send` checks it instead.
  private readonly agent = new Agent({
    keepAlive: true,
    maxSockets: 1,
    maxCachedSessions: 0,
    minVersion: "TLSv1.3",
    rejectUnauthorized: false,
  });

  constructor(private readonly address: Address) {}

  /** Nothing is written, and the report is not even built, until the manager has proved who it is. */
  async send(tokens: Token[], build: () => Promise<Report>): Promise<Reply> {
    const options = { method: "POST", path: REPORT_PATH, agent: this.agent, signal: AbortSignal.timeout(DEADLINE) };
    const call = request({ ...this.address, ...options });
    const write = async (socket: unknown): Promise<void> => {
      const shown = socket instanceof TLSSocket ? socket.getPeerCertificate().fingerprint256 : undefined;
      const token = tokens.find(({ fingerprint }) => fingerprint === plainFingerprint(shown ?? ""));
      if (!token)
        throw new UserError(
          "Its certificate is not the one that the agent token names. Give every manager the same server.pem, and every agent its agent.token.",
        );
      const body = JSON.stringify(await build());
      call.setHeader("authorization", `Bearer ${token.secret}`).setHeader("content-type", "application/json").end(body);
    };
    try {
      const response = await new Promise<IncomingMessage>((resolve, reject) => {
        call.on("response", resolve).on("error", reject);
        call.on("socket", (socket) => {
          const start = (): void => void write(socket).catch(reject);
          if (call.reusedSocket) start();
          else socket.once("secureConnect", start);
        });
      });
      return await readReply(response);
    } catch (error) {
      call.destroy();
      throw explain(error, this.address.port);
    }
  }

  close(): void {
    this.agent.destroy();
  }
}
