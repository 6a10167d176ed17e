/** Addresses are fragments, such as #service/shop_db/1d, so that they hold behind a proxy that adds a path. */
import { useEffect, useState } from "preact/hooks";

export const addressOf = (...parts: string[]): string => `#${parts.map(encodeURIComponent).join("/")}`;

function decoded(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

const currentParts = (): string[] => location.hash.slice(1).split("/").map(decoded);

export function useAddress(): string[] {
  const [parts, setParts] = useState(currentParts);
  useEffect(() => addEventListener("hashchange", () => setParts(currentParts())), []);
  return parts;
}
