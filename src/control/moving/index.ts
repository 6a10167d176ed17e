export { engineHolds, whyUnsteady } from "./holds.js";
export { type Lease, LeaseHeldError, LeaseLostError, withLease } from "./lease.js";
export { type Ledger, ledgerOf, readLedger } from "./ledger.js";
export { moveReplica, type MoveRequest } from "./move.js";
export type { MoveOutcome } from "./outcome.js";
export type { Holder, Journal, PastMove } from "./records.js";
export { needsRecovery, recover, type Recovery } from "./recover.js";
export { rollback } from "./rollback.js";
export type { Step, StepListener } from "./steps.js";
