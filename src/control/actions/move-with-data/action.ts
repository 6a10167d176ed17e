import { nameList, printable, shellWord } from "../../../base/text.js";
import { formatDuration } from "../../../base/units.js";
import { blockerText } from "../../../cluster/blocker.js";
import type { Copied } from "../../../protocol/job.js";
import type { Controller } from "../../controller.js";
import { persist } from "../../retry.js";
import type { ActionKind, ActionOutcome } from "../action.js";
import { addPastMoves } from "../move/past-moves.js";
import { ENDING } from "./ending.js";
import { FORWARD } from "./forward.js";
import { type DataMovePreview, type DataMoveRequest, examine } from "./preview.js";
import { type DataMove, type DataMoveOptions, type Details, details, type Notes } from "./run.js";

export type DataMoveOutcome = ActionOutcome & {
  /** `failed` and `aborted` left the data where it was. `stranded` moved it, but the service does not run. */
  status: "landed" | "refused" | "aborted" | "failed" | "stranded";
  downtimeMs?: number;
  copied?: Copied;
};

export type FullRequest = DataMoveRequest &
  DataMoveOptions &
  Pick<Controller, "observer" | "settings"> & {
    /** Told what the move will do, just before it begins. */
    onPreview?: (preview: DataMovePreview) => void;
    /** Leaves older copies on other nodes where they are, since nobody has been asked. */
    isUnattended?: boolean;
  };

export function describeRefusal({ services, from, to, blockers }: DataMovePreview): string {
  const reasons = blockers.map((blocker) => blockerText(blocker).replace(/\.$/, "")).join("; ");
  return printable(`Did not move ${nameList(services)} from ${from} to ${to}: ${reasons}.`);
}

function outcomeOf(run: DataMove): Omit<DataMoveOutcome, "ok"> {
  const { journal, setback, failure, notRunning, downtimeMs, copied, isStranded } = run;
  const [names, from, to] = [
    nameList(journal.services.map(({ service }) => service)),
    journal.from.hostname,
    journal.to.hostname,
  ];
  const down = downtimeMs === undefined ? "" : ` It was down for ${formatDuration(downtimeMs)}.`;
  if (journal.phase !== "committed") {
    const cause = (setback?.reason ?? failure ?? "swarmopt was interrupted").replace(/\.$/, "");
    const now = isStranded
      ? `${from} has left the swarm with the data. What had been copied is in the folder swarmopt/move-${journal.id}-0 of Docker's root on ${to}.`
      : `Its data is on ${from}, as before.${notRunning === undefined ? down : ` ${notRunning}.`}`;
    const status = setback?.isAborted || (!setback && failure === undefined) ? "aborted" : "failed";
    return { status, message: `Did not move ${names} from ${from} to ${to}: ${cause}. ${now}`, downtimeMs };
  }
  if (isStranded)
    return {
      status: "stranded",
      message: `${to} has left the swarm with the data of ${names}. \`swarmopt data\` shows the old copy on ${from}.`,
    };
  if (notRunning === undefined)
    return {
      status: "landed",
      message: `Moved ${names} with its data from ${from} to ${to}.${down}`,
      downtimeMs,
      copied,
    };
  const back = ["swarmopt", "move", journal.service, "--from", to, "--to", from, "--with-data"]
    .map(shellWord)
    .join(" ");
  return {
    status: "stranded",
    message: `Moved the data of ${names} to ${to}, but ${notRunning}. The way back is \`${back}\`.`,
    copied,
  };
}

/** Moves the services that share some data, and that data, so that at most one node can ever mount it. */
export const moveWithData: ActionKind<FullRequest, Details, DataMoveOutcome, Notes> = {
  name: "move-with-data",
  version: 1,
  details,
  pointOfNoReturn: "commit",
  recovery: ENDING,

  async check(context, request) {
    const { preview, details: found } = await examine(context, request, request);
    if (!found) {
      const status = context.signal?.aborted ? "aborted" : "refused";
      return { refusal: { ok: false, status, message: describeRefusal(preview), blockers: preview.blockers } };
    }
    request.onPreview?.(preview);
    const { bytesPerSecond = request.settings.data.rate, maxDowntimeMs, objection, onProgress } = request;
    const takeOptions = (run: DataMove): Promise<boolean> => {
      Object.assign(run, { bytesPerSecond, maxDowntimeMs, objection, onProgress });
      return Promise.resolve(false);
    };
    return {
      details: request.isUnattended ? { ...found, olderCopies: [] } : found,
      steps: [{ name: "options", perform: takeOptions }, ...FORWARD, ...ENDING],
    };
  },

  async conclude(run) {
    const { swarm, lease, journal } = run;
    const { status, message, ...facts } = outcomeOf(run);
    const [ok, aborted] = [status === "landed", status === "aborted" || undefined];
    const move = { id: journal.id, from: journal.from.id, to: journal.to.id, ok, aborted, message };
    await persist(async () => {
      await lease.renew();
      await addPastMoves(
        swarm,
        journal.services.map(({ id, service }) => ({ ...move, service, serviceId: id })),
      );
    });
    return { ok, status, message: printable(message), ...facts };
  },
};
