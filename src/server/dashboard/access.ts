import type { IncomingHttpHeaders } from "node:http";

const LOOPBACK_ADDRESS = /^(::1|(::ffff:)?127(\.\d{1,3}){3})$/;
const LOOPBACK_NAME = /^(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?$/i;
const FORWARDING = ["forwarded", "x-forwarded-for", "x-real-ip"];

/** The name must be a local one too: a web page can point its own at 127.0.0.1, and a proxy's clients are not local. */
export function isLocal(address: string | undefined, headers: IncomingHttpHeaders): boolean {
  const forwarded = FORWARDING.some((name) => name in headers);
  return LOOPBACK_ADDRESS.test(address ?? "") && LOOPBACK_NAME.test(headers.host ?? "") && !forwarded;
}

/** A bearer token, or the password that a browser asks for. */
export function offeredToken({ authorization = "" }: IncomingHttpHeaders): string {
  const [, scheme = "", value = ""] = /^(bearer|basic) +(\S+)\s*$/i.exec(authorization) ?? [];
  if (scheme.toLowerCase() !== "basic") return value;
  const pair = Buffer.from(value, "base64").toString();
  return pair.slice(pair.indexOf(":") + 1).trim();
}
