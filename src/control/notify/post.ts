import { once } from "node:events";
import { type IncomingMessage, request as plainRequest, STATUS_CODES } from "node:http";
import { request as secureRequest } from "node:https";
import { codeOf } from "../../base/errors.js";
import { formatDuration, HOUR, SECOND } from "../../base/units.js";
import { VERSION } from "../../base/version.js";
import type { Payload } from "./formats.js";

/** Why a webhook took no message. A `lasting` cause will hardly pass by itself, and `wait` is what it asked for. */
export type Refusal = { reason: string; lasting: boolean; wait?: number };

export const DEADLINE = 30 * SECOND;
const LONGEST_WAIT = 6 * HOUR;

/** Seconds, with a fraction from Discord, or a date. */
function retryAfter({ headers }: IncomingMessage): number | undefined {
  const text = headers["retry-after"]?.trim() ?? "";
  const wait = /^[\d.]+$/.test(text) ? Number(text) * SECOND : Date.parse(text) - Date.now();
  return wait > 0 ? Math.min(wait, LONGEST_WAIT) : undefined;
}

function cureOf(status: number): string {
  if (status < 400) return "Give the address that it redirects to.";
  if (status === 401 || status === 403) return "Check the token or password in its address.";
  if (status === 404 || status === 410) return "Check its address, and that the webhook has not been deleted.";
  if (status === 429) return "It limits how much may be sent.";
  return status < 500 && status !== 408
    ? "Check its address, and that its format is the right one."
    : "Check the service behind it.";
}

/**
 * Undefined once the webhook has taken the message. A reason never quotes the answer or a system's error, either of
 * which may hold the address.
 */
export async function post(
  { url, headers, body }: Payload,
  signal?: AbortSignal,
  deadline = DEADLINE,
): Promise<Refusal | undefined> {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), deadline);
  try {
    const request = (url.protocol === "https:" ? secureRequest : plainRequest)(url, {
      method: "POST",
      headers: { ...headers, "content-length": Buffer.byteLength(body), "user-agent": `swarmopt/${VERSION}` },
      agent: false,
      signal: signal ? AbortSignal.any([signal, late.signal]) : late.signal,
    });
    const [response] = (await once(request.on("error", () => {}).end(body), "response")) as [IncomingMessage];
    response.destroy();
    const status = response.statusCode!;
    if (status >= 200 && status < 300) return undefined;
    return {
      reason: `It answered ${status} ${STATUS_CODES[status] ?? "(unknown)"}. ${cureOf(status)}`,
      lasting: status < 500 && status !== 408 && status !== 429,
      wait: retryAfter(response),
    };
  } catch (error) {
    if (late.signal.aborted)
      return {
        reason: `It did not answer within ${formatDuration(deadline)}. Check the network and the service behind it.`,
        lasting: false,
      };
    if (error instanceof URIError) return { reason: "Its password holds a bare %. Write that as %25.", lasting: true };
    const code = codeOf(error) ?? "no connection";
    const cure = /CERT|SIGNATURE|ISSUER/.test(code)
      ? "Check its certificate, or name its authority's in NODE_EXTRA_CA_CERTS."
      : "Check its address and the network.";
    return { reason: `It cannot be reached (${code}). ${cure}`, lasting: false };
  } finally {
    clearTimeout(timer);
  }
}
