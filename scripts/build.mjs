import { spawnSync } from "node:child_process";
import { chmodSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
import { bundleAgent } from "./agent-bundle.mjs";

rmSync("dist", { recursive: true, force: true });
const { status } = spawnSync(process.execPath, ["node_modules/typescript/bin/tsc"], { stdio: "inherit" });
if (status !== 0) process.exit(status ?? 1);
chmodSync("dist/cli.js", 0o755);

// What a one-off job runs. It travels as a Docker config, which holds 500 kB.
await build({
  entryPoints: ["src/job/main.ts"],
  outfile: "dist/job.cjs",
  bundle: true,
  minify: true,
  platform: "node",
});

writeFileSync("dist/agent.cjs", (await bundleAgent()).text);

const page = "src/dashboard/page";
await build({
  entryPoints: [
    { in: `${page}/app.tsx`, out: "app" },
    { in: `${page}/style.css`, out: "app" },
    { in: `${page}/index.html`, out: "index" },
  ],
  outdir: "dist/dashboard",
  loader: { ".html": "copy" },
  bundle: true,
  minify: true,
  format: "esm",
});
