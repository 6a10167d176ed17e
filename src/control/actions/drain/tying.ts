import { SECOND } from "../../../base/units.js";
import { revisionOf } from "../../../cluster/specs.js";
import type { LiveService, Swarm } from "../../../cluster/swarm.js";
import { tied, tieOf, untied } from "../../../cluster/tie.js";
import type { Lease } from "../lease.js";
import { readLedger } from "../ledger.js";
import { persist, until } from "../../retry.js";
import { historyRegister } from "../records.js";
import { Writer } from "../writer.js";
import { dataLabel, removeWait, saveWait, type Wait } from "./waits.js";

/** Swarm's updater starts within milliseconds of a write, if it has anything to do. */
const TRIAL_TIME = 2 * SECOND;

/** The writes that put one service's tie in and take it out. Each is safe to repeat. */
export class Tying {
  private readonly writer: Writer;

  constructor(
    private readonly swarm: Swarm,
    private readonly lease: Lease,
    private readonly wait: Wait,
  ) {
    this.writer = new Writer(swarm, lease);
  }

  save(changes: Partial<Wait> = {}): Promise<void> {
    return saveWait(this.swarm, this.lease, { ...this.wait, ...changes });
  }

  /** Our writes change the service's `UpdatedAt`, which would otherwise pass for the time of its owner's last deploy. */
  noteDeploy(service: LiveService): Promise<void> {
    return persist(async () => {
      const [stored, ledger, seen] = await Promise.all([
        this.swarm.service(service.id),
        readLedger(this.swarm),
        historyRegister.read(this.swarm),
      ]);
      if (!stored) return;
      const note = {
        moved: [],
        ...ledger.notes.get(service.id),
        serviceId: service.id,
        revision: revisionOf(stored.spec),
        deployedAt: ledger.deployedAt(service),
      };
      const others = seen.value.services.filter(({ serviceId }) => serviceId !== service.id);
      await this.lease.renew();
      await historyRegister.write(this.swarm, seen, { ...seen.value, services: [...others, note] });
    });
  }

  /** Says whether every node has the label. Without it, the tie would evict the replicas there. */
  async labelNodes(): Promise<boolean> {
    const { serviceId, nodes } = this.wait;
    const key = dataLabel(serviceId);
    if (nodes.length === 1) return true;
    for (const id of nodes)
      await this.writer.editNode(id, (spec) =>
        spec.Labels?.[key] ? undefined : { ...spec, Labels: { ...spec.Labels, [key]: "true" } },
      );
    return (await this.swarm.nodes()).every(({ id, labels }) => !nodes.includes(id) || key in labels);
  }

  async unlabelNode(id: string): Promise<void> {
    await this.writer.editNode(id, (spec) => {
      const { [dataLabel(this.wait.serviceId)]: label, ...Labels } = spec.Labels ?? {};
      return label === undefined ? undefined : { ...spec, Labels };
    });
  }

  /**
   * Whether Swarm takes any change of placement as a reason to replace the running tasks, as it does once the registry's
   * credentials have changed. The API does not show that, so it is tried, under a spec whose tasks can start nowhere.
   * The caller must then write the tie or take it out.
   */
  async wouldRestart(): Promise<boolean> {
    const { serviceId } = this.wait;
    await this.writer.editService(serviceId, ({ spec }) => tied(spec, this.wait, { trial: true }));
    return until(async () => (await this.swarm.service(serviceId))?.updateState !== undefined, TRIAL_TIME);
  }

  async tie(): Promise<void> {
    await this.writer.editService(this.wait.serviceId, ({ spec }) => tied(spec, this.wait));
  }

  /** Twice, so that the spec to which Swarm rolls back has the tie too. */
  async tieBothSpecs(): Promise<void> {
    await this.tie();
    await this.tie();
  }

  /** Twice, so that no rollback brings the tie back. */
  async untie(): Promise<void> {
    const { serviceId } = this.wait;
    await this.writer.editService(serviceId, ({ spec }) => tieOf(spec) && untied(spec));
    await this.writer.editService(serviceId, ({ spec, previousSpec }) => tieOf(previousSpec) && spec);
  }

  forget(): Promise<void> {
    return removeWait(this.swarm, this.lease, this.wait.serviceId);
  }
}
