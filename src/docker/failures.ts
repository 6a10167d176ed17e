import { codeOf, messageOf, UserError } from "../base/errors.js";
import { printable } from "../base/text.js";
import { SwarmError } from "../cluster/swarm.js";

/** A call, as far as an error may tell of it: never its body or query, which can hold an environment. */
export type Attempt = { address: string; method: string; path: string };

export const NOT_A_SWARM =
  "This Docker engine is not part of a swarm. Run swarmopt on a manager, or point DOCKER_HOST at one; `docker swarm init` starts a swarm.";
export const NOT_A_MANAGER =
  "This node is a swarm worker, not a manager. Run swarmopt on a manager, or point DOCKER_HOST at one.";

/** The engine no longer speaks the API version in use, and has done nothing. */
export class ApiVersionError extends UserError {}

const oneLine = (text: string): string => printable(text.replace(/\s+/g, " ").trim()).slice(0, 300);

function unreachable(error: unknown, { address }: Attempt): UserError {
  const code = codeOf(error);
  if (code === "EACCES" || code === "EPERM")
    return new UserError(`No permission on the Docker socket ${address}. Run as root, or join the docker group.`);
  if (code !== undefined && /CERT|TLS|SSL|SIGNATURE|EPROTO/.test(code))
    return new UserError(`TLS to Docker at ${address} failed (${code}). Check the certificates in DOCKER_CERT_PATH.`);
  return new SwarmError(
    "unavailable",
    `Cannot reach Docker at ${address} (${code ?? oneLine(messageOf(error))}). Start Docker, or point DOCKER_HOST at a running engine.`,
  );
}

function refused(status: number, text: string, { address, method, path }: Attempt): UserError {
  const section = path.split("/")[1] ?? "";
  if (status === 401 || status === 405 || (status === 403 && !/rpc error/.test(text)))
    return new SwarmError(
      "forbidden",
      `Docker at ${address} forbids ${method} /${section}. Allow it in the socket proxy or authorization plugin (${method === "GET" ? "" : `${method}=1 and `}${section.toUpperCase()}=1 for docker-socket-proxy).`,
    );
  if (/Manager is being prepared/i.test(text))
    return new SwarmError(
      "unavailable",
      "This manager is starting, or cannot reach the other managers. Try again in a moment.",
    );
  if (/client version \S+ is too (old|new)/i.test(text)) return new ApiVersionError(`Docker refused the call: ${text}`);
  if (/Worker nodes can't be used/i.test(text)) return new UserError(NOT_A_MANAGER);
  if (/not a swarm manager|not part of a swarm/i.test(text)) return new UserError(NOT_A_SWARM);
  if (/needs to be unlocked/i.test(text)) return new UserError("This manager is locked. Run `docker swarm unlock`.");
  if (/not have a leader|no elected cluster leader|lost leadership|DeadlineExceeded|deadline exceeded/i.test(text))
    return new SwarmError(
      "unavailable",
      "The swarm has no leader. Bring more than half of its managers online, then try again.",
    );
  const message = `Docker refused ${method} /${section}: ${text.replace(/^rpc error: code = \w+ desc = /, "")}.`;
  if (status === 404) return new SwarmError("missing", message);
  if (status === 409 || /out of sequence|AlreadyExists/.test(text)) return new SwarmError("conflict", message);
  if (status >= 500) return new SwarmError("unavailable", `${message} Check the engine's log, then try again.`);
  return new UserError(message);
}

/** Words a failure of docker-modem's for the user. */
export function explainFailure(error: unknown, attempt: Attempt): UserError {
  if (error instanceof UserError) return error;
  if (!(error instanceof Error && "statusCode" in error && typeof error.statusCode === "number"))
    return unreachable(error, attempt);
  return refused(error.statusCode, oneLine(error.message.replace(/^\(HTTP code \d+\) \w+ - /, "")), attempt);
}
