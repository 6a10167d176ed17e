// Runs inside modern-vm.
import { leftovers, swarmoptOn, volumeFolder, volumeStates, WriterStack } from "../../test/support/lab-data.js";
import { startLab, waitFor } from "../../test/support/lab.js";
import { handBack } from "../../test/support/modern-vm.js";
import { importNodeImage } from "../../test/support/node-image.js";
import { describeTree, makeAwkwardTree, treeDifferences } from "../../test/support/trees.js";

const lab = await startLab({ nodes: 2 });
await importNodeImage(lab);
const shop = await new WriterStack(lab, "shop", { db: { volumes: ["db:/data", "files:/files"] } }).deployOn(1);
makeAwkwardTree(volumeFolder(lab, 1, "shop_files"));
const files = describeTree(volumeFolder(lab, 1, "shop_files"));

const moved = await swarmoptOn(lab, 1, "move", "shop_db", "--from", "node1", "--to", "node2", "--with-data", "--yes");
console.log(moved.stdout, moved.stderr);
await shop.writes("db", { node: 2 });
const refusal = await lab
  .docker(1, "run", "--rm", "--network=none", "--volume=shop_db:/data", "lab/busybox", "true")
  .catch(({ message }) => message);
const checks = {
  "The move ends well": moved.code === 0,
  "No write is lost, and no two tasks overlap": shop.mishaps().length === 0,
  "Every kind of file arrives unchanged": treeDifferences(files, volumeFolder(lab, 2, "shop_files")).length === 0,
  "The old node's guard refuses a container": refusal.includes("the-data-is-on-another-node"),
  "Nothing is left behind": (await leftovers(lab)).length === 0,
};
await waitFor("the release", async () => (await swarmoptOn(lab, 1, "data", "release", "--yes")).code === 0);
checks["`data release` removes the guards"] = (await volumeStates(lab, "shop_db")).join() === "absent,open";
handBack({ engine: (await lab.api(1, "GET", "/version")).Version, checks });
