import { createPrivateKey, randomBytes, X509Certificate } from "node:crypto";
import { mkdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { codeOf, messageOf, UserError } from "../base/errors.js";
import { readText } from "../base/files.js";
import { DAY } from "../base/units.js";
import { newToken, parseTokens, plainFingerprint, type Token } from "../protocol/token.js";

export type ServerSecrets = {
  /** The private key and the certificate. */
  pem: string;
  agentTokens: Token[];
};

/** `pem` is there when spans come over TLS. */
export type SpanSecrets = { tokens: string[]; pem?: string };

/** A file that `init` made, or found and left alone. */
export type InitFile = { path: string; created: boolean };

type Secret = { file: string; dockerSecret: string };
const CERTIFICATE: Secret = { file: "server.pem", dockerSecret: "swarmopt_server_pem" };
const AGENT_TOKEN: Secret = { file: "agent.token", dockerSecret: "swarmopt_agent_token" };
const SPAN_TOKEN: Secret = { file: "spans.token", dockerSecret: "swarmopt_spans_token" };
const DASHBOARD_TOKEN: Secret = { file: "dashboard.token", dockerSecret: "swarmopt_dashboard_token" };
const PUBLIC_CERTIFICATE = "server.crt";
/** The names of the files in `secretsDir`. */
export const SECRET_FILES = {
  certificate: CERTIFICATE.file,
  publicCertificate: PUBLIC_CERTIFICATE,
  agentToken: AGENT_TOKEN.file,
  spanToken: SPAN_TOKEN.file,
  dashboardToken: DASHBOARD_TOKEN.file,
};
const DOCKER_SECRETS = "/run/secrets";
const SIZE_LIMIT = 64 * 1024;

/** A file that we may not look at counts as there, so that reading it says what is wrong. */
function isThere(path: string): boolean {
  try {
    statSync(path);
    return true;
  } catch (error) {
    return codeOf(error) === "EACCES";
  }
}

function find(secret: Secret, secretsDir: string, dockerSecrets: string): string | undefined {
  return [join(secretsDir, secret.file), join(dockerSecrets, secret.dockerSecret)].find(isThere);
}

function agentTokensIn(text: string, origin: string): Token[] {
  const tokens = parseTokens("agent", text);
  if (tokens) return tokens;
  throw new UserError(`${origin} does not hold an agent token. Copy ${AGENT_TOKEN.file} whole from a manager.`);
}

function readAgentTokens(path: string): Token[] {
  return agentTokensIn(readText(path, "agent token", SIZE_LIMIT), path);
}

function tokensFromVariable(env: NodeJS.ProcessEnv): Token[] | undefined {
  const text = env["SWARMOPT_AGENT_TOKEN"]?.trim();
  return text ? agentTokensIn(text, "SWARMOPT_AGENT_TOKEN") : undefined;
}

function readCertificate(path: string): { pem: string; fingerprint: string } {
  const pem = readText(path, "certificate", SIZE_LIMIT);
  try {
    const certificate = new X509Certificate(pem);
    if (certificate.checkPrivateKey(createPrivateKey(pem)))
      return { pem, fingerprint: plainFingerprint(certificate.fingerprint256) };
  } catch {
    // OpenSSL's wording would not help anyone.
  }
  throw new UserError(`${path} does not hold a certificate and its key. Copy it again from another manager.`);
}

/** From the variable, else `secretsDir`, else a Docker secret. */
export function loadAgentTokens(secretsDir: string, env = process.env, dockerSecrets = DOCKER_SECRETS): Token[] {
  const path = find(AGENT_TOKEN, secretsDir, dockerSecrets);
  const tokens = tokensFromVariable(env) ?? (path === undefined ? undefined : readAgentTokens(path));
  if (tokens) return tokens;
  throw new UserError(
    `There is no agent token. Run "swarmopt init" on a manager and copy its ${AGENT_TOKEN.file} to ${secretsDir}, or set SWARMOPT_AGENT_TOKEN.`,
  );
}

/** What a manager needs to hear from agents, or undefined if `init` was never run. */
export function loadServerSecrets(
  secretsDir: string,
  env = process.env,
  dockerSecrets = DOCKER_SECRETS,
): ServerSecrets | undefined {
  const path = find(CERTIFICATE, secretsDir, dockerSecrets);
  if (path === undefined) {
    if (find(AGENT_TOKEN, secretsDir, dockerSecrets) === undefined) return undefined;
    throw missingCertificate(secretsDir);
  }
  const { pem, fingerprint } = readCertificate(path);
  const agentTokens = loadAgentTokens(secretsDir, env, dockerSecrets);
  if (!agentTokens.some((token) => token.fingerprint === fingerprint))
    throw new UserError(`The agent token was not made for ${path}. Copy both files from the same manager.`);
  return { pem, agentTokens };
}

type PlainAudience = "spans" | "dashboard";

/** Unlike an agent's it holds no fingerprint, which a stock exporter or a browser could not check. */
function newPlainToken(audience: PlainAudience): string {
  return `swarmopt-${audience}-1-${randomBytes(32).toString("hex")}\n`;
}

function plainTokensIn(audience: PlainAudience, text: string, origin: string): string[] {
  const pattern = new RegExp(`^swarmopt-${audience}-1-[0-9a-f]{64}$`);
  const tokens = text.replace(/#.*/g, "").match(/[^\s,"']+/g) ?? [];
  if (tokens.length > 0 && tokens.every((token) => pattern.test(token))) return tokens;
  const kind = audience === "spans" ? "span" : audience;
  throw new UserError(`${origin} does not hold a ${kind} token. Copy ${audience}.token whole from a manager.`);
}

/** With none, the dashboard answers only on its own machine. */
export function loadDashboardTokens(secretsDir: string, dockerSecrets = DOCKER_SECRETS): string[] {
  const path = find(DASHBOARD_TOKEN, secretsDir, dockerSecrets);
  return path === undefined ? [] : plainTokensIn("dashboard", readText(path, "dashboard token", SIZE_LIMIT), path);
}

/** What a manager needs to receive spans, or undefined if there is no span token. */
export function loadSpanSecrets(
  secretsDir: string,
  tls: boolean,
  env = process.env,
  dockerSecrets = DOCKER_SECRETS,
): SpanSecrets | undefined {
  const variable = env["SWARMOPT_SPANS_TOKEN"]?.trim();
  const path = find(SPAN_TOKEN, secretsDir, dockerSecrets);
  let tokens: string[];
  if (variable) tokens = plainTokensIn("spans", variable, "SWARMOPT_SPANS_TOKEN");
  else if (path !== undefined) tokens = plainTokensIn("spans", readText(path, "span token", SIZE_LIMIT), path);
  else return undefined;
  if (!tls) return { tokens };
  const certificate = find(CERTIFICATE, secretsDir, dockerSecrets);
  if (certificate === undefined)
    throw new UserError(`spans.tls needs ${CERTIFICATE.file} in ${secretsDir}. Run "swarmopt init".`);
  return { tokens, pem: readCertificate(certificate).pem };
}

function missingCertificate(secretsDir: string): UserError {
  return new UserError(
    `There is an agent token but no ${CERTIFICATE.file} in ${secretsDir}. A manager needs both: copy it from where "swarmopt init" ran.`,
  );
}

/** Writes a file unless there is one. Missing folders are open to whoever may read the file. */
export function createFile(path: string, content: string, access: "private" | "public"): InitFile {
  if (isThere(path)) return { path, created: false };
  try {
    mkdirSync(dirname(dirname(path)), { recursive: true });
    mkdirSync(dirname(path), { recursive: true, mode: access === "private" ? 0o700 : 0o755 });
    // Half a secret, left by a full disk, would be kept by every later run.
    writeFileAtomic.sync(path, content, { mode: access === "private" ? 0o600 : 0o644 });
    return { path, created: true };
  } catch (error) {
    const cause = codeOf(error) === "EACCES" ? "permission denied" : messageOf(error);
    throw new UserError(
      `Cannot write ${path}: ${cause}. Run as root, or choose other places with --config and SWARMOPT_SECRETS_DIR.`,
    );
  }
}

async function newCertificate(): Promise<string> {
  const { generate } = await import("selfsigned");
  // Agents trust the fingerprint, not the dates, so an expiry could only cause an outage.
  const notAfterDate = new Date(Date.now() + 20 * 365 * DAY);
  const made = await generate([{ name: "commonName", value: "swarmopt" }], {
    keyType: "ec",
    curve: "P-256",
    algorithm: "sha256",
    notAfterDate,
  });
  return `${made.private.trim()}\n${made.cert.trim()}\n`;
}

type InitSecrets = Record<
  "certificate" | "publicCertificate" | "agentToken" | "spanToken" | "dashboardToken",
  InitFile
>;

/** Makes whichever secrets are missing, and never replaces one. */
export async function createSecrets(secretsDir: string): Promise<InitSecrets> {
  const certificatePath = join(secretsDir, CERTIFICATE.file);
  const tokenPath = join(secretsDir, AGENT_TOKEN.file);
  if (isThere(tokenPath) && !isThere(certificatePath)) throw missingCertificate(secretsDir);
  const certificate = createFile(certificatePath, await newCertificate(), "private");
  const { pem, fingerprint } = readCertificate(certificatePath);
  return {
    certificate,
    publicCertificate: createFile(join(secretsDir, PUBLIC_CERTIFICATE), new X509Certificate(pem).toString(), "public"),
    agentToken: createFile(tokenPath, `${newToken("agent", fingerprint)}\n`, "private"),
    spanToken: createFile(join(secretsDir, SPAN_TOKEN.file), newPlainToken("spans"), "private"),
    dashboardToken: createFile(join(secretsDir, DASHBOARD_TOKEN.file), newPlainToken("dashboard"), "private"),
  };
}
