import { blockLines, nameText } from "./render.js";
import { addToPatch, type Patch, PATHS, type Resources, spelled } from "./resources.js";

/**
 * A file for `docker stack deploy -c stack.yml -c override.yml`, for services of one stack, by their keys.
 *
 * Docker refuses two files whose `version` differs, and Swarm does not record it, so give the stack file, or
 * `{ version }`, wherever one is known. With neither, the text suits a file that names no version, and says so.
 */
export function overrideFile(wanted: ReadonlyMap<string, Resources>, base?: { version: string | undefined }): string {
  const services: Patch = new Map();
  for (const [key, resources] of wanted)
    for (const [field, value] of spelled(resources)) addToPatch(services, [nameText(key), ...PATHS[field]], value);
  return [
    ...(base ? [] : ['# If your stack file has a "version:" line, copy it here. Docker wants the same in both.']),
    ...(base?.version === undefined ? [] : [`version: ${JSON.stringify(base.version)}`]),
    services.size > 0 ? "services:" : "services: {}",
    ...blockLines(services, 2, { step: 2 }),
    "",
  ].join("\n");
}
