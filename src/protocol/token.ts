import { randomBytes } from "node:crypto";

/** Who may use a token. One audience's token is worth nothing to another. */
export type Audience = "agent";

/** All that a client needs: the SHA-256 fingerprint of the certificate to trust, and the secret to show it. */
export type Token = { fingerprint: string; secret: string };

/** Node's "AB:CD:…" as a token spells it. */
export function plainFingerprint(fingerprint256: string): string {
  return fingerprint256.replaceAll(":", "").toLowerCase();
}

export function formatToken(audience: Audience, { fingerprint, secret }: Token): string {
  return `swarmopt-${audience}-1-${fingerprint}-${secret}`;
}

export function newToken(audience: Audience, fingerprint: string): string {
  return formatToken(audience, { fingerprint, secret: randomBytes(32).toString("hex") });
}

/** The tokens in a file or variable, or undefined if it holds anything else. There are several during a rotation. */
export function parseTokens(audience: Audience, text: string): Token[] | undefined {
  const pattern = new RegExp(`^swarmopt-${audience}-1-([0-9a-f]{64})-([0-9a-f]{64})$`);
  const words = text.replace(/#.*/g, "").match(/[^\s,"']+/g) ?? [];
  const tokens: Token[] = [];
  for (const word of words) {
    const match = pattern.exec(word.toLowerCase());
    if (!match) return undefined;
    tokens.push({ fingerprint: match[1]!, secret: match[2]! });
  }
  return tokens.length > 0 ? tokens : undefined;
}
