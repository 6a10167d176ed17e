import { type Block, prose } from "../../base/blocks.js";
import type { CapacityReport, Question } from "../../capacity/report.js";
import * as words from "../../capacity/words.js";
import type { Snapshot } from "../../cluster/snapshot.js";
import { renderBlocks } from "./blocks.js";
import { paragraphs } from "./table.js";

const MOST_ROWS = 15;

export function renderCapacity(
  report: CapacityReport,
  { service, without }: Question,
  snapshot: Snapshot,
  file: string | undefined,
): string[] {
  const { losses, spare, replicas = [], growth = [] } = report;
  const render = (...parts: Block[][]): string[] => paragraphs(...parts.map(renderBlocks));
  const notes = words.capacityNotes(report);
  if (without) return render(...words.oneLoss(losses[0]!, service?.name), notes);
  if (service)
    return render(
      replicas[0]
        ? words.headroomLines(replicas[0])
        : prose(`${service.name} is not scaled by replicas: its mode is ${service.mode}.`),
      words.fateTable(losses, service.name),
      notes,
    );
  return render(
    words.lossVerdict(losses),
    words.lossTable(losses, MOST_ROWS),
    ...words.spareLines(spare!, snapshot, MOST_ROWS),
    words.replicaTable(replicas, MOST_ROWS),
    ...words.growthLines(growth, MOST_ROWS),
    [...notes, ...words.nextStep(report, file)],
  );
}
