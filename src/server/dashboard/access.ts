import type { IncomingHttpHeaders } from "node:http";
import basicAuth from "basic-auth";
import ipaddr from "ipaddr.js";

const FORWARDING = /^(forwarded|via|x-forwarded-.*|x-real-ip)$/;

function isLoopback(address: string): boolean {
  return ipaddr.isValid(address) && ipaddr.process(address).range() === "loopback";
}

function isLoopbackName(host: string): boolean {
  if (!URL.canParse(`http://${host}`)) return false;
  const { hostname } = new URL(`http://${host}`);
  return hostname === "localhost" || isLoopback(hostname.replace(/^\[|\]$/g, ""));
}

/** The name must be a local one too: a web page can point its own at 127.0.0.1, and a proxy's clients are not local. */
export function isLocal(address: string | undefined, headers: IncomingHttpHeaders): boolean {
  const forwarded = Object.keys(headers).some((name) => FORWARDING.test(name));
  return isLoopback(address ?? "") && isLoopbackName(headers.host ?? "") && !forwarded;
}

/** A bearer token, or the password that a browser asks for. */
export function offeredToken({ authorization = "" }: IncomingHttpHeaders): string {
  return basicAuth.parse(authorization)?.pass.trim() ?? /^bearer +(\S+)\s*$/i.exec(authorization)?.[1] ?? "";
}
