import basicAuth from "basic-auth";
import ipaddr from "ipaddr.js";

/** Who is sending, and from where. */

const PRIVATE_RANGES = new Set(["loopback", "private", "carrierGradeNat", "uniqueLocal", "linkLocal"]);

export function isPrivateAddress(address: string): boolean {
  return ipaddr.isValid(address) && PRIVATE_RANGES.has(ipaddr.process(address).range());
}

/** Zipkin's exporters have no variable for headers, so the token may be in the URL: as its password, or `?token=`. */
export function offeredToken(authorization: string | undefined, url: string): string {
  if (authorization === undefined) return new URLSearchParams(url.split("?")[1]).get("token") ?? "";
  // Some exporters do not decode the space in OTEL_EXPORTER_OTLP_HEADERS.
  return basicAuth.parse(authorization)?.pass ?? authorization.replace(/^bearer(\s+|%20|\+)/i, "");
}
