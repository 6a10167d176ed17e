import { expect, test } from "vitest";
import { listedTag } from "../../../src/cluster/images.js";
import { imageVerdict } from "../../../src/cluster/likeness.js";
import { checkImage } from "../../../src/control/observing/image-check.js";

const [built, rebuilt] = ["a", "b"].map((id) => ({ id, digests: [] }));
const [pulled, newer] = ["c", "d"].map((id) => ({ id, digests: [`of-${id}`] }));
const forArm = { id: "e", digests: pulled.digests };
const serves = ({ digests }) => ({ kind: "found", digest: digests[0] });
const [absent, denied, unreachable] = ["absent", "denied", "unreachable"].map((kind) => ({ kind }));

function verdict(running, target, answer, image = "registry.example/app") {
  const imageCheck = checkImage({ image, running, local: new Map([["n2", target]]), answer });
  return imageVerdict({ imageCheck }, "n2");
}

test.each([
  ["a local build that the target has", [built], built, undefined, "same"],
  ["a local build that the target has another of", [built], rebuilt, denied, "other"],
  ["a local build that the target lacks", [built], null, unreachable, "missing"],
  ["a local build whose name a registry knows", [built], built, serves(newer), "other"],
  ["a target without an agent", [built], undefined, unreachable, "unknown"],
  ["a source without an agent", [undefined], built, unreachable, "unknown"],
  ["a source without an agent, before the registry is asked", [undefined], built, undefined, "unknown"],
  ["replicas that differ already", [built, rebuilt], built, undefined, "other"],
  ["a tag that has not moved", [pulled], null, serves(pulled), "same"],
  ["a stale copy that the pull replaces", [pulled], newer, serves(pulled), "same"],
  ["a tag that has moved", [pulled], pulled, serves(newer), "other"],
  ["one image on two platforms", [pulled, forArm], null, serves(pulled), "same"],
  ["a deleted tag that the target has", [pulled], pulled, absent, "same"],
  ["a deleted tag that the target lacks", [pulled], null, absent, "missing"],
  ["a private tag", [pulled], pulled, denied, "unknown"],
  ["a private tag that the target lacks", [pulled], null, denied, "unknown"],
  ["a private tag that the target has another of", [pulled], newer, denied, "other"],
  ["a registry that is down, and no copy", [pulled], null, unreachable, "missing"],
])("%s", (_, running, target, answer, expected) => expect(verdict(running, target, answer)).toBe(expected));

test("a registry on the manager's loopback says nothing of another node's", () => {
  const on = (target) => verdict([pulled], target, serves(pulled), "127.0.0.1:5000/app");
  expect([pulled, newer, null].map(on)).toEqual(["same", "other", "unknown"]);
});

test.each([
  ["docker.io/library/nginx", "nginx:latest"],
  ["team/app:2", "team/app:2"],
  ["host:5000/app", "host:5000/app:latest"],
])("%s is listed as %s", (image, tag) => expect(listedTag(image)).toBe(tag));
