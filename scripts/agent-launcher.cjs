// Follows the constant PACKED in dist/agent.cjs. It lays the files out as in the package, and starts the agent.
const { mkdirSync, mkdtempSync, writeFileSync } = require("fs");
const { tmpdir } = require("os");
const path = require("path");
const { gunzipSync } = require("zlib");

function unpack() {
  const { version, files } = JSON.parse(gunzipSync(Buffer.from(PACKED, "base64")).toString());
  const { revision } = JSON.parse(process.argv[2]);
  files["package.json"] = JSON.stringify({ type: "module", version: `${version}+${revision}` });
  const folder = mkdtempSync(path.join(tmpdir(), "swarmopt-"));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    writeFileSync(path.join(folder, name), text, { mode: 0o700 });
  }
  return folder;
}

// The newest of the functions that the agent calls.
if (!URL.parse) {
  console.error(`The image has Node ${process.versions.node}, and the agent needs 20.19 or later`);
  process.exit(1);
}
const folder = unpack();
process.env.PATH += `:/usr/sbin:/sbin:${path.join(folder, "bin")}`;
void import(path.join(folder, "dist/agent/main.js"));
