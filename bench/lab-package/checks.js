/** Rows of `[check, found, holds]` as a table. One that does not hold fails the run. */
export function checksTable(title, rows) {
  if (rows.some(([, , holds]) => !holds)) process.exitCode = 1;
  return {
    title,
    columns: ["Check", "Found", "Holds"],
    rows: rows.map(([check, found, holds]) => [check, found, holds ? "yes" : "NO"]),
  };
}
