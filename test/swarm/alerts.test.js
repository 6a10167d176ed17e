import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { packageFile } from "../../src/base/files.js";
import { scratch } from "../support/cli.js";

// This needs Prometheus, but no lab.

test("a part that keeps failing raises an alert, also across restarts, and a short fault does not", () => {
  const series = (part, values) => ({ series: `swarmopt_failing{part="${part}",instance="m1"}`, values });
  const firing = (expr, exp_samples) => ({ expr, eval_time: "16m", exp_samples });
  const file = scratch().write("alerts-test.yml", {
    rule_files: [packageFile("config/alerts.yml")],
    tests: [
      {
        interval: "1m",
        input_series: [series("rounds", "1x5 stale 0 1x5 stale 0 1x5"), series("database", "1 1 0x20")],
        promql_expr_test: [
          firing('count by (part) (ALERTS{alertname="SwarmoptUnhealthy",alertstate="firing"})', [
            { labels: '{part="rounds"}', value: 1 },
          ]),
        ],
      },
    ],
  });
  expect(execFileSync("promtool", ["test", "rules", file], { encoding: "utf8" })).toContain("SUCCESS");
});
