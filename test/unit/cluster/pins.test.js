import { expect, test } from "vitest";
import { pinsOf } from "../../../src/cluster/pins.js";
import { cluster } from "../../support/snapshots.js";

function pins(name, service) {
  const labels = { "com.docker.stack.namespace": "shop" };
  const snapshot = cluster({ services: { [name]: { on: [1, 2], labels, ...service } } });
  return pinsOf(snapshot.services[0], 2);
}

test.each([
  ["shop_store", "team/shop_db:3", true],
  ["shop_database", "team/app", true],
  ["shop_db-replica-2", "team/app", true],
  ["shop_session-cache", "team/app", true],
  ["shop_metrics", "victoriametrics/victoria-metrics", true],
  ["shop_kafka-consumer", "team/app", false],
  ["shop_db-migrator", "team/app", false],
  ["shop_redis", "oliver006/redis_exporter", false],
  ["shop_web", "nginx", false],
])("%s, running %s, is taken to hold state: %s", (name, image, stateful) => {
  expect(pins(name, { image }).map((pin) => pin.code)).toEqual(stateful ? ["stateful"] : []);
});

test("a cluster's members are not told to share one volume", () => {
  const remedies = pins("kv", { image: "etcd", mounts: [{ source: "data" }] }).map((pin) => pin.remedy);
  expect(remedies).toEqual([undefined, "replace its members by hand, one at a time"]);
});

test("host ports are one pin", () => {
  const hostPorts = [80, 443].map((port) => ({ port, protocol: "tcp" }));
  expect(pins("proxy", { hostPorts })).toEqual([
    { code: "host-address", reason: "publishes ports 80, 443 on its node" },
  ]);
});
