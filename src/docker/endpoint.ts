import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { unescape } from "node:querystring";
import { z } from "zod";
import { UserError } from "../base/errors.js";
import { readJson, readText } from "../base/files.js";
import { validate } from "../base/validate.js";

/** Finds the engine as the docker client does: DOCKER_HOST, then DOCKER_CONTEXT, then the current context. */

export type TlsSettings = { ca?: string; cert?: string; key?: string; rejectUnauthorized: boolean };

/** `address` is for messages, and holds no password. */
export type Endpoint = { address: string } & (
  | { kind: "socket"; path: string }
  | { kind: "tcp"; host: string; port: number; pathPrefix: string; tls?: TlsSettings }
  | { kind: "ssh"; host: string; port?: string; user?: string; socket?: string }
);

const DEFAULT_SOCKET = "/var/run/docker.sock";
const MOST_BYTES = 1024 ** 2;
const CONTEXT_CURE = "See `docker context ls`, or set DOCKER_HOST.";

const clientConfig = z.object({ currentContext: z.string().optional() });
const contextMeta = z.object({
  Endpoints: z.object({ docker: z.object({ Host: z.string(), SkipTLSVerify: z.boolean().default(false) }) }),
});

function readCertificates(folder: string): Omit<TlsSettings, "rejectUnauthorized"> {
  const [ca, cert, key] = ["ca", "cert", "key"].map((name) => {
    const path = join(folder, `${name}.pem`);
    return existsSync(path) ? readText(path, "certificate", MOST_BYTES) : undefined;
  });
  return { ca, cert, key };
}

function parseHost(text: string, tls: () => TlsSettings | undefined): Endpoint {
  const host = text.trim();
  const address = host.replace(/\/\/([^/:]*):[^/]*@/, "//$1@");
  const local = /^(?:unix|npipe):\/\/(.*)$/.exec(host);
  if (local) return { address, kind: "socket", path: local[1] || DEFAULT_SOCKET };
  const url = URL.parse(host.includes("://") ? host : `tcp://${host}`);
  const name = url?.hostname.replace(/^\[|\]$/g, "");
  if (!url || !name || host.startsWith("/") || !["tcp:", "ssh:", "http:"].includes(url.protocol))
    throw new UserError(
      `Cannot use the Docker host ${address}. Write it as unix:///PATH, tcp://HOST:PORT or ssh://USER@HOST.`,
    );
  const path = url.pathname.replace(/\/$/, "");
  if (url.protocol === "ssh:") {
    const user = unescape(url.username) || undefined;
    return { address, kind: "ssh", host: name, port: url.port || undefined, user, socket: path || undefined };
  }
  const settings = tls();
  return {
    address,
    kind: "tcp",
    host: name,
    port: Number(url.port || (settings ? 2376 : 2375)),
    pathPrefix: path,
    tls: settings,
  };
}

function fromContext(folder: string, name: string): Endpoint {
  const id = createHash("sha256").update(name).digest("hex");
  const path = join(folder, "contexts", "meta", id, "meta.json");
  if (!existsSync(path)) throw new UserError(`There is no Docker context named ${name}. ${CONTEXT_CURE}`);
  const meta = readJson(path, "Docker context", MOST_BYTES, CONTEXT_CURE);
  const { Host, SkipTLSVerify } = validate(contextMeta, meta, `The Docker context ${name}`, CONTEXT_CURE).Endpoints
    .docker;
  return parseHost(Host, () => {
    const certificates = readCertificates(join(folder, "contexts", "tls", id, "docker"));
    const wanted = SkipTLSVerify || Object.values(certificates).some(Boolean);
    return wanted ? { ...certificates, rejectUnauthorized: !SkipTLSVerify } : undefined;
  });
}

function currentContext(folder: string): string | undefined {
  const path = join(folder, "config.json");
  if (!existsSync(path) || readText(path, "Docker config", MOST_BYTES).trim() === "") return undefined;
  const config = readJson(path, "Docker config", MOST_BYTES, CONTEXT_CURE);
  return validate(clientConfig, config, `The Docker config ${path}`, CONTEXT_CURE).currentContext;
}

export function findEndpoint(environment: NodeJS.ProcessEnv = process.env): Endpoint {
  const { DOCKER_HOST, DOCKER_CONTEXT, DOCKER_CONFIG, DOCKER_CERT_PATH, DOCKER_TLS, DOCKER_TLS_VERIFY } = environment;
  const folder = DOCKER_CONFIG || join(homedir(), ".docker");
  const context = DOCKER_HOST ? undefined : DOCKER_CONTEXT || currentContext(folder);
  if (context && context !== "default") return fromContext(folder, context);
  return parseHost(DOCKER_HOST || `unix://${DEFAULT_SOCKET}`, () =>
    DOCKER_TLS_VERIFY || DOCKER_TLS
      ? { ...readCertificates(DOCKER_CERT_PATH || folder), rejectUnauthorized: Boolean(DOCKER_TLS_VERIFY) }
      : undefined,
  );
}
