/** Addresses are fragments, such as #service/shop_db/1d, so that they hold behind a proxy that adds a path. */
import { useLayoutEffect, useState } from "preact/hooks";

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
  // A plain effect waits for the first paint, and would miss a change before it.
  useLayoutEffect(() => addEventListener("hashchange", () => setParts(currentParts())), []);
  return parts;
}
