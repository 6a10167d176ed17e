import { setTimeout as sleep } from "node:timers/promises";
import { UserError } from "../../base/errors.js";
import { SECOND } from "../../base/units.js";
import type { Move } from "../../cluster/plan.js";
import { LeaseHeldError } from "../actions/lease.js";
import { readLedger } from "../actions/ledger.js";
import type { FullRequest } from "../actions/move-with-data/action.js";
import { describePause, isInForce } from "../actions/pause.js";
import type { Controller } from "../controller.js";
import { execute, type Execution, type MoveResult } from "../execute.js";
import { countdown, persist } from "../retry.js";
import type { Claim } from "./claim.js";

/** What every step of maintenance shares. */

/** What the user has agreed to. */
export type Consent = { withData: boolean; quorumLoss: boolean; overload: boolean };

/** In milliseconds: for the command, and then for the node to go down, to come up, and to stay up. */
export type Waits = { run: number; down: number; up: number; steady: number };

/** What has been done to one node so far. */
export type NodeReport = {
  node: string;
  hostname: string;
  /** The moves off it. */
  results: MoveResult[];
  dataMoves: { service: string; to: string }[];
  /** The services that lacked replicas once it was drained, and those that were tied to it. */
  short: string[];
  tied: string[];
  exitCode?: number;
  /** Whether its engine was seen to restart after the command began. */
  restarted?: boolean;
  /** The moves after its return. */
  refill: MoveResult[];
  isBack: boolean;
};

export type Work = {
  controller: Controller;
  claim: Claim;
  consent: Consent;
  waits: Waits;
  /** Tells the user of each step as it happens. */
  say: (line: string) => void;
  onProgress?: FullRequest["onProgress"];
  /** Where the preview said that each service's data would go. */
  dataPlans?: { services: string[]; target?: string }[];
  reports: NodeReport[];
};

export const LOOK_INTERVAL = 0.5 * SECOND;

export function reportOf({ reports }: Work, { id, hostname }: { id: string; hostname: string }): NodeReport {
  if (!reports.some(({ node }) => node === id))
    reports.push({ node: id, hostname, results: [], dataMoves: [], short: [], tied: [], refill: [], isBack: false });
  return reports.find(({ node }) => node === id)!;
}

export const sentence = (text: string): string => text.replace(/\.?$/, ".");

/** Fails after Ctrl-C or `swarmopt pause`. */
export async function stopIfAsked({ swarm, signal }: Controller): Promise<void> {
  if (signal?.aborted) throw new UserError("Stopped on request.");
  const { pause } = await persist(() => readLedger(swarm));
  if (isInForce(pause, Date.now())) throw new UserError(describePause(pause));
}

/** A daemon takes the lease now and then, which must not end a night's run. */
export async function whenLeaseIsFree<T>({ settings }: Controller, attempt: () => Promise<T>): Promise<T> {
  const expired = countdown(2 * settings.move.timeout);
  for (; ; await sleep(LOOK_INTERVAL)) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof LeaseHeldError) || expired()) throw error;
    }
  }
}

const PLANS = 3;

/**
 * Makes the moves that `plan` gives, and plans again if the swarm has changed so that the gate stops them. A move that
 * fails is an error. Gives the gate's last objection, if it remained.
 */
export async function makeMoves(
  { controller, say }: Pick<Work, "controller" | "say">,
  plan: () => Promise<Move[]>,
  results: MoveResult[],
): Promise<string | undefined> {
  const onResult = (result: MoveResult): void => {
    results.push(result);
    if (result.ok) say(result.message);
  };
  for (let attempt = 1; ; attempt++) {
    const moves = await plan();
    if (moves.length === 0) return undefined;
    const instructions = {
      createdAt: new Date().toISOString(),
      moves,
      allowRestart: controller.settings.plan.allowRestart,
    };
    const execution: Execution = await whenLeaseIsFree(controller, () =>
      execute(controller, instructions, { onResult }),
    );
    if (execution.stopped === undefined) return undefined;
    await stopIfAsked(controller);
    if (execution.results.some(({ ok }) => !ok)) throw new UserError(sentence(execution.stopped));
    if (attempt === PLANS) return sentence(execution.stopped);
    await sleep(attempt * 2 * SECOND);
  }
}
