import { useEffect, useState } from "preact/hooks";
import type { Answer } from "../api.js";

const REFRESH = { usual: 5000, partial: 1000 };

export type Polled<T> = { data?: T; fault?: string };

async function get<T>(path: string, signal: AbortSignal): Promise<Polled<T>> {
  try {
    // A page opened as user:token@host may not fetch relative to that address.
    const response = await fetch(new URL(path, location.origin + location.pathname), { signal });
    const body = (await response.json()) as T & { error?: string };
    return response.ok ? { data: body } : { fault: body.error ?? `The daemon answered ${response.status}.` };
  } catch {
    return { fault: "The daemon does not answer. What is shown may be out of date." };
  }
}

/** Keeps an answer fresh while the page is in view. After a fault, the last good one stays. */
export function usePolled<T>(path: string): Polled<T> {
  const [polled, setPolled] = useState<Polled<T>>({});
  useEffect(() => {
    const stop = new AbortController();
    let timer: number | undefined;
    const poll = async (wanted: boolean): Promise<void> => {
      const answer = wanted ? await get<T>(path, stop.signal) : undefined;
      if (stop.signal.aborted) return;
      if (answer) setPolled(({ data }) => ({ data, ...answer }));
      const isPartial = (answer?.data as Answer | undefined)?.isPartial;
      timer = setTimeout(() => void poll(!document.hidden), isPartial ? REFRESH.partial : REFRESH.usual);
    };
    void poll(true);
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [path]);
  return polled;
}
