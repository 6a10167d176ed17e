import { BlockList, isIPv6 } from "node:net";

/** Who is sending, and from where. */

const PRIVATE = new BlockList();
for (const range of "127.0.0.0/8 10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 ::1/128 fc00::/7 fe80::/10".split(
  " ",
)) {
  const [address, bits] = range.split("/") as [string, string];
  PRIVATE.addSubnet(address, Number(bits), isIPv6(address) ? "ipv6" : "ipv4");
}

export function isPrivateAddress(address: string): boolean {
  return PRIVATE.check(address, isIPv6(address) ? "ipv6" : "ipv4");
}

/** Zipkin's exporters have no variable for headers, so the token may be in the URL: as its password, or `?token=`. */
export function offeredToken(authorization: string | undefined, url: string): string {
  if (authorization === undefined) return /[?&]token=([\w-]+)/.exec(url)?.[1] ?? "";
  const basic = /^basic +(\S+)$/i.exec(authorization)?.[1];
  if (basic !== undefined)
    return Buffer.from(basic, "base64")
      .toString()
      .replace(/^[^:]*:/, "");
  // Some exporters do not decode the space in OTEL_EXPORTER_OTLP_HEADERS.
  return authorization.replace(/^bearer(\s+|%20|\+)/i, "");
}
