import { messageOf as reasonOf } from "../../base/errors.js";
import type { Log } from "../../base/log.js";
import { HOUR, MINUTE, SECOND } from "../../base/units.js";
import { type Swarm, SwarmError } from "../../cluster/swarm.js";
import type { AlertKind } from "../../config/sections/notify.js";
import type { Webhook } from "../../config/webhooks.js";
import { readMovesAfter } from "../../store/move-log.js";
import { readState, saveState } from "../../store/states.js";
import type { Store } from "../../store/store.js";
import { readSeen } from "../watch/recorder.js";
import { type Alert, alertOf, alertsOfMoves, finishedMoves } from "./alerts.js";
import { Claim, CLAIM_TIMING, type ClaimTiming } from "./claim.js";
import { faultAlerts, type OwnFault } from "./faults.js";
import { payloadOf } from "./formats.js";
import { messageOf } from "./message.js";
import { dueNotices, enqueue, type Entry, newOutbox, noteSent, type Notice, type Outbox } from "./outbox.js";
import { post, type Refusal } from "./post.js";
import { mergeTold, ToldRegister, webhookId } from "./told.js";

export type SenderOptions = {
  webhook: Webhook;
  events?: readonly AlertKind[];
  store: Store;
  /** Absent when Docker cannot be reached at all. */
  swarm?: Swarm;
  /** This machine's name. */
  manager: string;
  log: Log;
  clock?: () => number;
  timing?: ClaimTiming;
};

export type Step = {
  faults: readonly OwnFault[];
  /** False while a fault that is not among `faults` may only not have shown yet. */
  mayEndFaults: boolean;
  isLastChance?: boolean;
  /** Cuts a request short. */
  signal?: AbortSignal;
};

/** Without Swarm's store, what other managers see too waits this long for it. Then twice is better than never. */
export const STORE_WAIT = 10 * MINUTE;
const EVENTS_AT_ONCE = 5000;
/** A proxy answers 404 while its backend restarts, so even that is tried again, though Discord asks for restraint. */
const RETRY = { passing: { first: 2 * SECOND, longest: MINUTE }, lasting: { first: 10 * SECOND, longest: HOUR } };
const SAVE_RETRY = 30 * SECOND;

/** Brings one webhook what it has not been told. Its outbox is in memory, and saved whenever the database allows. */
export class Sender {
  readonly outbox: Outbox;
  private readonly stateName: string;
  private readonly claim: Claim | undefined;
  private readonly now: () => number;
  private saved: string;
  private saveAt = 0;
  private hasLooked = false;
  /** Swarm's store lacks something that was told, or still names us as the sender. */
  private owesWrite = false;
  private isAlone = true;

  constructor(private readonly options: SenderOptions) {
    const { webhook, store, swarm, clock = Date.now, timing = CLAIM_TIMING } = options;
    const id = webhookId(webhook);
    this.now = clock;
    this.stateName = `outbox ${id}`;
    this.outbox = readState<Outbox>(store.database, this.stateName) ?? newOutbox(clock());
    this.saved = JSON.stringify(this.outbox);
    this.claim = swarm && new Claim(new ToldRegister(swarm, id), timing);
  }

  private add(alerts: readonly Alert[]): void {
    const { events } = this.options;
    enqueue(
      this.outbox,
      alerts.filter(({ kind }) => events?.includes(kind) ?? true),
      this.now(),
    );
  }

  private collect(): void {
    const { outbox } = this;
    const { store } = this.options;
    for (
      let events;
      (events = store.events.after(outbox.event, EVENTS_AT_ONCE)).length > 0;
      outbox.event = events.at(-1)!.id
    )
      this.add(events.flatMap((event) => alertOf(event) ?? []));
    const moves = finishedMoves(readMovesAfter(store.database, outbox.move), this.now());
    this.add(alertsOfMoves(moves));
    outbox.move = moves.at(-1)?.id ?? outbox.move;
    if (outbox.entries.length > 0)
      this.isAlone = Object.values(readSeen(store).nodes).filter(({ role }) => role === "manager").length <= 1;
  }

  /** The daemon's health already tells of a database that fails, and that very message must still go out. */
  private withDatabase(work: () => void): boolean {
    try {
      work();
      return true;
    } catch (error) {
      this.options.log.debug({ reason: reasonOf(error) }, "notifications cannot use the database");
      return false;
    }
  }

  private save(): void {
    const text = JSON.stringify(this.outbox);
    if (text === this.saved || performance.now() < this.saveAt) return;
    if (this.withDatabase(() => saveState(this.options.store.database, this.stateName, this.outbox))) this.saved = text;
    else this.saveAt = performance.now() + SAVE_RETRY;
  }

  /** A longer wait than the longest is left by a clock that was set back. */
  private isResting(): boolean {
    const wait = (this.outbox.failing?.retryAt ?? 0) - this.now();
    return this.outbox.entries.length === 0 || (wait > 0 && wait <= RETRY.lasting.longest);
  }

  private due(step: Step, holdShared: boolean): Notice[] {
    if (this.isResting()) return [];
    const now = this.now();
    const isHeld = ({ alert, arrivedAt }: Entry): boolean => holdShared && alert.shared && now - arrivedAt < STORE_WAIT;
    return dueNotices(this.outbox, { now, isLastChance: step.isLastChance ?? false, isHeld });
  }

  /** The notices that this process may send now, or "busy" while another is sending. With the store, they are claimed. */
  private async choose(step: Step): Promise<{ notices: Notice[]; hasStore: boolean } | "busy"> {
    const { claim, outbox } = this;
    try {
      // A manager that has lost the swarm would wait 20 s for each refusal.
      if (claim && !step.faults.some(({ part }) => part === "swarm")) {
        const seen = await claim.look();
        this.hasLooked = true;
        outbox.told = mergeTold(outbox.told, seen.told, this.now());
        const isBehind = ([key, { at }]: [string, { at: number }]): boolean => (seen.told.keys[key]?.at ?? 0) < at;
        this.owesWrite ||= Object.entries(outbox.told.keys).some(isBehind);
        if (!seen.isFree) return "busy";
        const notices = this.due(step, false);
        // A write whose answer is lost may have been made.
        this.owesWrite ||= notices.length > 0;
        if (notices.length > 0) await claim.take(seen, outbox.told);
        return { notices, hasStore: true };
      }
    } catch (error) {
      if (SwarmError.is(error, "conflict")) return "busy";
      // Behind a proxy that forbids configs, waiting would bring nothing.
      if (SwarmError.is(error, "forbidden")) {
        [this.hasLooked, this.owesWrite] = [true, false];
        return { notices: this.due(step, false), hasStore: false };
      }
    }
    return { notices: this.due(step, !this.isAlone), hasStore: false };
  }

  private noteRefusal({ reason, lasting, wait }: Refusal): void {
    const { outbox } = this;
    const now = this.now();
    const { since = now, attempts = 0, reason: known } = outbox.failing ?? {};
    const { first, longest } = RETRY[lasting ? "lasting" : "passing"];
    outbox.failing = {
      since,
      attempts: attempts + 1,
      retryAt: now + (wait ?? Math.min(longest, first * 2 ** attempts)),
      reason,
    };
    if (wait !== undefined) outbox.told.notBefore = now + wait;
    const { webhook, log } = this.options;
    if (reason !== known) log.warn({ webhook: webhook.name, reason }, "a notification waits for its webhook");
  }

  private async send(notices: Notice[], hasStore: boolean, signal?: AbortSignal): Promise<void> {
    const { webhook, manager, log } = this.options;
    const message = messageOf(notices, manager, this.now());
    const posting = post(payloadOf(message, webhook), signal);
    const refusal = await (hasStore ? this.claim!.keepDuring(posting) : posting);
    this.owesWrite = true;
    if (!refusal) {
      noteSent(this.outbox, notices, this.now());
      log.info({ webhook: webhook.name, title: message.title, alerts: notices.length }, "notified");
    } else if (!signal?.aborted) this.noteRefusal(refusal);
  }

  /** Takes in what is new, and sends one message if one is due. It says whether it sent one, or met another sender. */
  async step(step: Step): Promise<"sent" | "busy" | "idle"> {
    const { outbox } = this;
    this.withDatabase(() => this.collect());
    this.add(faultAlerts(outbox, step.faults, this.options.manager, this.now(), step.mayEndFaults));
    this.save();
    // Another manager may have got through.
    if (outbox.entries.length === 0) outbox.failing = undefined;
    if (this.isResting() && this.hasLooked && !this.owesWrite) return "idle";

    const chosen = await this.choose(step);
    if (chosen === "busy") return "busy";
    if (chosen.notices.length > 0) await this.send(chosen.notices, chosen.hasStore, step.signal);
    this.save();
    if (this.owesWrite && chosen.hasStore)
      await this.claim!.release((stored) => mergeTold(outbox.told, stored, this.now())).then(
        () => (this.owesWrite = false),
        () => {},
      );
    return chosen.notices.length > 0 && !outbox.failing ? "sent" : "idle";
  }
}
