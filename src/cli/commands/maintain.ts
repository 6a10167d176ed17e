import { messageOf, UserError } from "../../base/errors.js";
import { shellWord } from "../../base/text.js";
import type { Controller } from "../../control/controller.js";
import { awaitVacancy, type Claim, withClaim } from "../../control/maintenance/claim.js";
import { type Maintenance, readMaintenance } from "../../control/maintenance/record.js";
import {
  describeDrained,
  doneCommand,
  type Drained,
  drainedNodes,
  findingsOf,
  isAtWork,
  RESUME,
} from "../../control/maintenance/status.js";
import { type NodeReport, sentence, stopIfAsked } from "../../control/maintenance/work.js";
import { persist } from "../../control/retry.js";
import { repairIfNeeded } from "../../control/round.js";
import { recorderOf } from "../../control/timeline.js";
import type { Invocation, Run } from "../command.js";
import { type Proposal, propose } from "../maintain-forms.js";
import { type Request, requestOf } from "../maintain-request.js";
import { dataMoveProgress } from "../render/data-move.js";
import { paragraphs, wrap } from "../render/table.js";
import { withController } from "../session.js";
import { stopSignal } from "../signals.js";
import { askFirst, note, print, printJson, printResult } from "../terminal.js";

/** `drained` holds hostnames, and `lines` say so, with the way on. */
type LeftOver = { drained: string[]; lines: string[] };

/** For when the swarm cannot be asked, or there is no time to. */
function lastKnown({ nodes, run }: Maintenance): LeftOver {
  const drained = nodes
    .filter(({ phase, wasDrained }) => phase !== "refill" && !wasDrained)
    .map((each) => each.hostname);
  const lines = drained.map(
    (hostname) =>
      `${hostname} may still be drained. To bring it back: \`swarmopt maintain ${shellWord(hostname)} --done\`.`,
  );
  return { drained, lines: [...lines, ...(run ? [RESUME] : [])] };
}

async function leftOver({ swarm }: Controller, known: Maintenance, but?: string): Promise<LeftOver> {
  try {
    const [maintenance, state] = [await readMaintenance(swarm), await swarm.read()];
    const drained = drainedNodes(maintenance, state);
    const isBusy = isAtWork(maintenance, Date.now());
    const cure = ({ node }: Drained): string => (isBusy ? "" : ` To bring it back: \`${doneCommand(node)}\`.`);
    const lines = drained
      .filter(({ node }) => node.id !== but)
      .map((each) => describeDrained(each, Date.now()) + cure(each));
    const canResume = maintenance.run && !isBusy;
    return { drained: drained.map(({ node }) => node.hostname), lines: [...lines, ...(canResume ? [RESUME] : [])] };
  } catch {
    return lastKnown(known);
  }
}

async function list({ swarm }: Controller, { format }: Invocation): Promise<void> {
  const [maintenance, state] = [await readMaintenance(swarm), await swarm.read()];
  const findings = findingsOf(maintenance, state, Date.now());
  const drained = drainedNodes(maintenance, state).map(({ node }) => node.hostname);
  const lines = findings.flatMap(({ message, fix }) => [
    ...wrap(message),
    ...(fix === undefined ? [] : wrap(`  ${fix}`)),
  ]);
  const none = ["No node is in maintenance. See `swarmopt maintain --help`."];
  printResult(format, { drained, findings }, lines.length > 0 ? lines : none);
}

class Maintainer {
  private claim: Claim | undefined;
  private proposal: Proposal | undefined;
  private readonly reports: NodeReport[] = [];
  /** With JSON, stdout holds nothing else. */
  private readonly stream: NodeJS.WriteStream;

  constructor(
    private readonly controller: Controller,
    private readonly invocation: Invocation,
    private readonly request: Request,
    private readonly found: Maintenance,
  ) {
    this.stream = invocation.format === "table" ? process.stdout : process.stderr;
  }

  private get known(): Maintenance {
    return this.claim?.state ?? this.found;
  }

  private json(more: object): object {
    return { ...this.proposal?.json, nodes: this.reports, ...more };
  }

  private async agree({ preview, objections, question }: Proposal): Promise<void> {
    await stopIfAsked(this.controller);
    if (objections.length > 0) {
      print([...preview, ""], this.stream);
      throw new UserError(`Nothing was changed. ${objections.join(" ")}`);
    }
    if (this.invocation.has("yes")) print([...preview, ""], this.stream);
    else await askFirst([...preview, ""], question);
  }

  private async carryOut(carryOut: NonNullable<Proposal["carryOut"]>): Promise<string[]> {
    const { reports, request, stream } = this;
    const signal = stopSignal(() =>
      note(
        "Stopping at the next safe point. A node whose command has begun is brought back first. Press Ctrl-C again to quit at once.",
      ),
    );
    const sayOnExit = (): void => lastKnown(this.known).lines.forEach(note);
    process.once("exit", sayOnExit);
    try {
      return await withClaim(this.controller.swarm, (claim) => {
        this.claim = claim;
        const say = (line: string): void => print([line], stream);
        const { consent, waits } = request;
        const controller = { ...this.controller, signal };
        return carryOut({ controller, claim, consent, waits, say, onProgress: dataMoveProgress(), reports });
      });
    } finally {
      process.off("exit", sayOnExit);
    }
  }

  private record(kind: "done" | "failed", message: string): void {
    const subject = this.request.isAll ? undefined : this.reports[0]?.hostname;
    if (this.claim) recorderOf(this.controller.store)({ topic: "maintain", kind, subject, message });
  }

  async run(): Promise<void> {
    const { controller, request } = this;
    const { format, has } = this.invocation;
    if (!has("dry-run")) {
      if (isAtWork(this.found, Date.now())) await persist(() => awaitVacancy(controller.swarm));
      (await repairIfNeeded(controller)).forEach(note);
    }
    const proposal = (this.proposal = await propose(controller, request, await readMaintenance(controller.swarm)));
    const { json, preview, objections, carryOut } = proposal;
    if (has("dry-run")) {
      const refusals = objections.flatMap((objection) => wrap(`It would be refused. ${objection}`));
      return printResult(format, json, paragraphs(preview, refusals, ["Dry run: nothing was changed."]));
    }
    if (!carryOut) return printResult(format, this.json({ drained: [] }), preview);
    await this.agree(proposal);
    const lines = await this.carryOut(carryOut);
    this.record("done", lines.join(" "));
    const others = await leftOver(controller, this.known, request.isAll ? undefined : this.reports[0]?.node);
    if (format === "json") others.lines.forEach(note);
    printResult(format, this.json({ drained: others.drained }), [...others.lines, ...lines]);
  }

  /** Whatever the failure, it names every node that stays drained. */
  async fail(error: unknown): Promise<never> {
    const { drained, lines } = await leftOver(this.controller, this.known);
    const stopped = sentence(messageOf(error));
    this.record("failed", [stopped, ...lines].join(" "));
    if (this.invocation.format === "json" && this.proposal) printJson(this.json({ drained, stopped }));
    if (error instanceof UserError && lines.length > 0) throw new UserError([stopped, ...lines].join(" "));
    lines.forEach(note);
    throw error;
  }
}

export const run: Run = (invocation) => {
  const request = requestOf(invocation);
  const isListing = request.node === undefined && !request.isAll;
  const access = isListing || invocation.has("dry-run") ? "read" : "write";
  return withController(invocation.settings, { actor: "maintain", access }, async (controller) => {
    if (isListing) return list(controller, invocation);
    const maintainer = new Maintainer(controller, invocation, request, await readMaintenance(controller.swarm));
    await maintainer.run().catch((error: unknown) => maintainer.fail(error));
  });
};
