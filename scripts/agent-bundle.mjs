// The agent as one file that needs only Node. It is packed, since a Docker config holds 500 kB.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

const ROOT = join(import.meta.dirname, "..");
const read = (path) => readFileSync(join(ROOT, path), "utf8");

/** What dockerode loads for ssh, which has native code, and for building images; and zod's other languages. */
const withoutUnused = {
  name: "without-unused",
  setup(bundler) {
    const unused = /^(ssh2|@grpc\/.*|protobufjs|tar-fs|\.\.\/locales\/index\.js)$/;
    bundler.onResolve({ filter: unused }, ({ path }) => ({ path, namespace: "unused" }));
    bundler.onLoad({ filter: /./, namespace: "unused" }, () => ({ contents: "module.exports = {};" }));
  },
};

/** What the CommonJS packages in it take for granted. */
const COMMON_JS = `import { createRequire as requireFrom } from "node:module";
const require = requireFrom(import.meta.url), __filename = import.meta.filename, __dirname = import.meta.dirname;`;

/** The stock image has no conntrack, so the node's own is run. */
const CONNTRACK =
  '#!/bin/sh\nPATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin\nexec chroot /host conntrack "$@"\n';

/** Gives the file's text, and the source files that went into it. */
export async function bundleAgent() {
  const { outputFiles, metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: { main: "src/cli/agent-service.ts", "path-probe": "src/agent/path-probe.ts" },
    outdir: "dist/agent",
    bundle: true,
    minify: true,
    platform: "node",
    format: "esm",
    // The main file of jsonc-parser requires its parts in a way that no bundler can follow.
    mainFields: ["module", "main"],
    banner: { js: COMMON_JS },
    plugins: [withoutUnused],
    metafile: true,
    write: false,
  });
  const files = Object.fromEntries(outputFiles.map(({ path, text }) => [path.slice(ROOT.length + 1), text]));
  const content = {
    version: JSON.parse(read("package.json")).version,
    files: { ...files, "bin/conntrack": CONNTRACK },
  };
  const packed = gzipSync(JSON.stringify(content), { level: 9 }).toString("base64");
  return { text: `const PACKED = "${packed}";\n${read("scripts/agent-launcher.cjs")}`, inputs: metafile.inputs };
}
