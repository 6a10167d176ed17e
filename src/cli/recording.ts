import { messageOf } from "../base/errors.js";
import type { Settings } from "../config/settings.js";
import type { NewEvent } from "../store/events.js";
import { note } from "./terminal.js";

/** For a command that must work with no database: it opens that only after the work, and only if something happened. */
export async function recordingAfterwards<T>(
  settings: Settings,
  work: (record: (event: NewEvent) => void) => Promise<T>,
): Promise<T> {
  const events: NewEvent[] = [];
  try {
    return await work((event) => void events.push({ at: Date.now(), ...event }));
  } finally {
    if (events.length > 0)
      await import("./with-store.js")
        .then(({ withStore }) =>
          withStore(settings, "write", (store) => events.forEach((each) => store.events.add(each))),
        )
        .catch((error: unknown) => note(`This will be missing from \`swarmopt history\`. ${messageOf(error)}`));
  }
}
