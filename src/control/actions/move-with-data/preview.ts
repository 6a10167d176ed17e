import { sum } from "../../../base/collections.js";
import { nameList, shellWord } from "../../../base/text.js";
import { formatDuration, SECOND } from "../../../base/units.js";
import type { Blocker } from "../../../cluster/blocker.js";
import { expectedDowntime } from "../../../cluster/downtime.js";
import type { RegistryAnswer } from "../../../cluster/images.js";
import type { Swarm } from "../../../cluster/swarm.js";
import { isPath } from "../../../protocol/job.js";
import type { Controller } from "../../controller.js";
import { type DataService, type Group, groupOf, hostnameOf, inventoryOf, sourcesOf } from "../../data/holdings.js";
import { resolveImage, withJobs } from "../../data/jobs.js";
import { type FoundCopy, planKeeping } from "../../data/keeping.js";
import { readDataRecord } from "../../data/record.js";
import { surveyNodes } from "../../data/survey.js";
import type { Lease } from "../lease.js";
import { findingBlockers, fingerprintOf, mountsInPlace, needsRegistry } from "./findings.js";
import { type Route, ruleBlockers, strandedData } from "./rules.js";
import type { DataMoveOptions, Details } from "./run.js";

export type DataMoveRequest = Route & Pick<DataMoveOptions, "maxDowntimeMs"> & { service: string };

/** All that a person is told before a move. `downtimeMs` and the sizes are absent if it is refused before any job. */
export type DataMovePreview = {
  services: string[];
  /** Hostnames. */
  from: string;
  to: string;
  volumes: { name: string; bytes?: number; files?: number; freeOnTarget?: number }[];
  bytes?: number;
  downtimeMs?: number;
  /** The longest that Swarm waits for one of the services to stop. */
  stopGraceSeconds: number;
  olderCopies: FoundCopy[];
  blockers: Blocker[];
  warnings: string[];
};

const DEFAULT_STOP_GRACE = 10;
const MEASURE_SECONDS = 20 * 60;

function warningsOf({ services, isKept }: Group, to: string): string[] {
  const named = (wanted: (service: DataService) => boolean): string =>
    nameList(services.filter(wanted).map(({ name }) => name));
  const addressed = named(({ hostPorts, hostNetwork }) => hostPorts.length > 0 || hostNetwork);
  const identified = named(({ identity }) => identity.some((field) => field.includes(".Node.")));
  return [
    ...(addressed ? [`Clients that reach ${addressed} by its node's address must use that of ${to} afterwards.`] : []),
    ...(identified ? [`${identified} takes its identity from its node, which will change.`] : []),
    ...(isKept ? [] : [`Afterwards the data is kept on ${to}, as by \`swarmopt data keep\`.`]),
  ];
}

/** Looks, and changes nothing but for the jobs by which it looks. With no blocker, it gives the move's journal too. */
export async function examine(
  context: { swarm: Swarm; lease?: Lease; signal?: AbortSignal },
  { observer, settings }: Pick<Controller, "observer" | "settings">,
  { service: name, from, to, maxDowntimeMs = Infinity }: DataMoveRequest,
): Promise<{ preview: DataMovePreview; details?: Details }> {
  const { swarm, signal } = context;
  const observation = await observer.observe(settings);
  const { state } = observation;
  const inventory = inventoryOf(state, await readDataRecord(swarm), settings);
  const service = state.services.find((each) => each.name === name || each.id === name);
  const group = service && groupOf(inventory, service.id);
  const preview: DataMovePreview = {
    services: group?.services.map((each) => each.name) ?? [name],
    from: hostnameOf(state, from),
    to: hostnameOf(state, to),
    volumes: group ? sourcesOf(group).map((source) => ({ name: source })) : [],
    stopGraceSeconds: Math.max(
      0,
      ...(group?.services ?? []).map((each) => each.stopGraceSeconds ?? DEFAULT_STOP_GRACE),
    ),
    olderCopies: [],
    blockers: [],
    warnings: [],
  };
  const refuse = (blockers: Blocker[]): { preview: DataMovePreview } => ({ preview: { ...preview, blockers } });
  if (!service) return refuse([{ code: "stale", reason: "there is no such service" }]);
  if (service.mode !== "replicated")
    return refuse([{ code: service.mode === "global" ? "global" : "job", reason: `it is a ${service.mode} service` }]);
  if (!group) {
    const stranded = strandedData(inventory, service);
    const plain = `swarmopt move ${shellWord(service.name)} --from ${shellWord(preview.from)} --to ${shellWord(preview.to)}`;
    return refuse(
      stranded.length > 0 ? stranded : [{ code: "other", reason: "it has no local volume", remedy: plain }],
    );
  }
  const ruled = ruleBlockers({ observation, inventory, group, from, to });
  if (ruled.length > 0) return refuse(ruled);

  const [source, target] = [from, to].map((id) => state.nodes.find((node) => node.id === id)!);
  const [image, measure] = [await resolveImage(swarm, settings.nodeImage), sourcesOf(group)];
  const sources = [...new Set([...measure, ...mountsInPlace(group).map((mount) => mount.source!)])];
  const images = [...new Set(group.services.flatMap((each) => each.image ?? []))];
  const surveys = await withJobs(context, image, (jobs) =>
    surveyNodes(jobs, state.nodes, { sources, measure, images, measureSeconds: MEASURE_SECONDS }, signal),
  );
  const silent = [source!, target!].flatMap((node) => surveys.whyUnknown(node) ?? []);
  if (silent.length > 0) return refuse(silent.map((reason) => ({ code: "closed", reason })));

  const facts = { group, surveys, source: source!, target: target! };
  const answers = new Map<string, RegistryAnswer>();
  for (const each of group.services)
    if (needsRegistry(facts, each)) answers.set(each.id, await swarm.askRegistry(each.image ?? ""));
  const keeping = planKeeping(inventory, group, surveys);
  if (keeping.home !== undefined && keeping.home !== from)
    return refuse([{ code: "stale", reason: `its data is on ${hostnameOf(state, keeping.home)}` }]);
  const sizes = measure.map((each) => surveys.sighting(from, each)!.size);
  const total = (key: "bytes" | "recentBytes" | "files"): number => sum(sizes.map((size) => size?.[key] ?? 0));
  const healthDelay = Math.max(0, ...surveys.of(from)!.tasks.map((task) => task.healthDelayMs));
  const found = findingBlockers(facts, answers);
  Object.assign(preview, {
    volumes: measure.map((each, index) => ({
      name: each,
      bytes: sizes[index]?.bytes,
      files: sizes[index]?.files,
      freeOnTarget: surveys.sighting(to, each)!.room?.freeBytes,
    })),
    ...(sizes.every(Boolean) && {
      bytes: total("bytes"),
      downtimeMs: Math.round(
        expectedDowntime({ recentBytes: total("recentBytes"), files: total("files") }, healthDelay),
      ),
    }),
    olderCopies: keeping.olderCopies.filter(({ node }) => node !== to),
    blockers:
      found.length > 0 && keeping.home !== undefined && sizes.every(Boolean) ? found : [...keeping.blockers, ...found],
    warnings: [
      ...keeping.warnings,
      ...surveys.unknown.map(({ reason }) => `One node gets its guard later: ${reason}.`),
      ...warningsOf(group, preview.to),
    ],
  } satisfies Partial<DataMovePreview>);
  if (preview.downtimeMs! > maxDowntimeMs)
    preview.blockers.push({
      code: "other",
      reason: `it would be down for about ${formatDuration(preview.downtimeMs!)}, over the limit of ${formatDuration(maxDowntimeMs)}`,
      remedy: "raise --max-downtime",
    });
  if (preview.blockers.length > 0) return { preview };
  const details: Details = {
    service: service.name,
    from: { id: from, hostname: preview.from, imageId: surveys.of(from)!.imageId },
    to: { id: to, hostname: preview.to, imageId: surveys.of(to)!.imageId },
    image,
    services: group.services.map(({ id, name, replicas = 0, revision = "" }) => ({
      id,
      service: name,
      replicas,
      spec: revision.split("-")[0]!,
    })),
    images: group.services.map((each) => ({ image: each.image ?? "", fingerprint: fingerprintOf(facts, each) })),
    carried: measure.map((each, index) => ({
      source: each,
      labels: surveys.sighting(from, each)!.labels,
      bytes: sizes[index]!.bytes,
    })),
    olderCopies: preview.olderCopies.map(({ node, source }) => ({ node, source })),
    unguarded: state.nodes.flatMap(({ id }) =>
      id !== from &&
      measure.some((each) => !isPath(each) && (surveys.sighting(id, each)?.presence ?? "guard") !== "guard")
        ? id
        : [],
    ),
    newlyKept: group.holdings.flatMap(({ source, kept }) => (kept ? [] : source)),
    stopMs: preview.stopGraceSeconds * SECOND,
    expectedDowntimeMs: preview.downtimeMs!,
    phase: "copying",
  };
  return { preview, details };
}
