/** One score of a layout, kept up to date move by move. Lower is better. */
export type Term = {
  /** Works the score out afresh from the layout, and with it any running sums. */
  measure(): number;
  /** What a move would add to the score. */
  change(task: number, from: number, to: number): number;
  /** Updates the running sums, just before the layout makes the move. */
  move(task: number, from: number, to: number): void;
};
