import { own } from "../../base/collections.js";
import { label, SERVICE_LABELS } from "../../cluster/labels.js";
import type { Labels } from "../../cluster/snapshot.js";
import { type StoredEntries, yieldsToLabel } from "../../cluster/stored-settings.js";
import { ruleValues } from "../../config/overlay.js";
import type { Settings } from "../../config/settings.js";

/** A snapshot file holds each value as a label, wherever it came from. `rule` tells one config rule from another. */
export type SourcedValue = { value: string; source: "set" | "label" | "config" | "snapshot"; rule?: string };

/** The value that holds, and those that it hides, the strongest first. */
export type SourcedSetting = SourcedValue & { key: string; overrides: SourcedValue[] };

/** `labels` are the service's own. `entries` is what `set` stored, and is unknown for a snapshot file. */
export function settingSources(
  service: { name: string; labels: Labels },
  entries: StoredEntries | undefined,
  settings: Pick<Settings, "services" | "optIn">,
): SourcedSetting[] {
  const ruled = ruleValues(service, settings);
  return [...new Set([...SERVICE_LABELS, ...Object.keys(entries ?? {})])].flatMap((key) => {
    const known = SERVICE_LABELS.find((name) => name === key);
    const [entry, text] = [own(entries ?? {}, key), known && label(service, known)];
    const set: SourcedValue[] = entry ? [{ value: entry.value, source: "set" }] : [];
    const labelled: SourcedValue[] =
      text === undefined ? [] : [{ value: text, source: entries ? "label" : "snapshot" }];
    const [first, ...overrides] = [
      ...(entry && yieldsToLabel(key, entry, service.labels) ? [...labelled, ...set] : [...set, ...labelled]),
      ...ruled.flatMap(({ name, value, rule }): SourcedValue[] =>
        name === key ? [{ value, source: "config", rule }] : [],
      ),
    ];
    return first ? { key, ...first, overrides } : [];
  });
}
