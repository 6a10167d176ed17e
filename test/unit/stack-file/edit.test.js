import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { editStackFile, parseStackFile } from "../../../src/stack-file/index.js";

const MIB = 1024 ** 2;
const LIMIT = { memoryLimit: 256 * MIB };
const ALL = { ...LIMIT, cpuReservation: 0.1 + 0.2, memoryReservation: 128 * MIB };

function edit(text, wanted) {
  const result = editStackFile(parseStackFile(Buffer.from(text), "stack.yml"), new Map(Object.entries(wanted)));
  return { ...result, text: result.bytes.toString() };
}

/** Lines that start with - are only in the file before, and those with + only after. */
function sides(diff) {
  const lines = diff.slice(1).split("\n");
  return ["+", "-"].map((other) =>
    lines
      .filter((line) => line[0] !== other)
      .map((line) => line.slice(1))
      .join("\n"),
  );
}

const CASES = [
  [
    "a service with no deploy, before the next one's comment",
    { web: ALL },
    `
 services:
     web:
         ports:
         - 80:80 # public
+        deploy:
+            resources:
+                limits:
+                    memory: 256M
+                reservations:
+                    cpus: "0.3"
+                    memory: 128M

     # The database
     db: {image: postgres}
`,
  ],
  [
    "values that are there, in their own quotes",
    { web: ALL },
    `
 services:
   web:
     deploy:
       resources:
         reservations:
-          cpus: '1'
+          cpus: '0.3'
           memory: 0.125gb
         limits:
           pids: 9
-          memory:   1G   # a guess
+          memory:   256M   # a guess
`,
  ],
  [
    "keys with no value",
    { a: LIMIT, b: LIMIT, c: LIMIT, d: LIMIT },
    `
 services:
   a:
     deploy: # later
+      resources:
+        limits:
+          memory: 256M
     image: x
   b:
     deploy:
-      resources: ~
+      resources:
+        limits:
+          memory: 256M
   c:
-    deploy: {}
+    deploy: { resources: { limits: { memory: 256M } } }
   d:
     deploy:
       resources:
         limits:
-          memory: # unknown
+          memory: 256M # unknown
`,
  ],
  [
    "JSON",
    { web: LIMIT },
    `
-{"services": {"web": {"image": "x"}}}
+{"services": {"web": {"image": "x", "deploy": { "resources": { "limits": { "memory": "256M" } } }}}}
`,
  ],
  [
    "an alias",
    { web: LIMIT },
    `
 x-deploy: &usual
   replicas: 2
-  resources:
+  resources: &usual-resources
     limits: {memory: 1G}
     reservations: {memory: 64M}
 services:
   web:
-    deploy: *usual # as ever
+    deploy: # as ever
+      <<: *usual
+      resources:
+        <<: *usual-resources
+        limits:
+          memory: 256M
   api:
     deploy: *usual
`,
  ],
  [
    "a deploy that comes through a merge key",
    { web: LIMIT, api: LIMIT },
    `
 x-a: &a {image: x}
 x-b: &b
-  deploy:
+  deploy: &shared-deploy
     replicas: \${COUNT}
 services:
   web:
     <<: [*a, *b]
+    deploy:
+      <<: *shared-deploy
+      resources:
+        limits:
+          memory: 256M
-  api: {<<: *b}
+  api: {<<: *b, deploy: { <<: *shared-deploy, resources: { limits: { memory: 256M } } }}
`,
  ],
  [
    "the service that holds an anchor",
    { web: LIMIT },
    `
 services:
   web:
-    deploy: &usual # for both
-      replicas: 2
+    deploy:
+      <<: &usual # for both
+        replicas: 2
+      resources:
+        limits:
+          memory: 256M
   api:
     deploy: *usual
`,
  ],
  [
    "an anchor whose every user is sized",
    { web: LIMIT, api: { memoryLimit: 1024 * MIB } },
    `
 services:
   web: &app
     image: x
+    deploy:
+      resources:
+        limits:
+          memory: 256M
   api:
     <<: *app
+    deploy:
+      resources:
+        limits:
+          memory: 1G
`,
  ],
  [
    "a shared amount",
    { web: LIMIT },
    `
 services:
   web:
-    deploy: {resources: {limits: {memory: &size 1G}}}
+    deploy: {resources: {limits: { <<: {memory: &size 1G}, memory: 256M }}}
   api:
     deploy: {resources: {limits: {memory: *size}}}
`,
  ],
  [
    "the first of several documents, which ends in a text that keeps its blank lines",
    { web: LIMIT },
    `
 ---
 services:
   web:
     command: |+
       run

+    deploy:
+      resources:
+        limits:
+          memory: 256M
 ---
 services: {web: {}}
`,
  ],
  [
    "a file that ends inside a text, with no line break",
    { web: LIMIT },
    `
 services:
   web:
     image: x
+    deploy:
+      resources:
+        limits:
+          memory: 256M
     command: |
       run`,
  ],
];

const FORMS = {
  "UTF-8": (text) => Buffer.from(text),
  "CRLF and a BOM": (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`),
  CR: (text) => Buffer.from(text.replaceAll("\n", "\r")),
  "UTF-16": (text) => Buffer.from(`\ufeff# café 🐳\n${text}`.replaceAll("\n", "\r\n"), "utf16le"),
  "UTF-16BE": (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
  "no final line break": (text) => Buffer.from(text.trimEnd()),
};

describe.each(CASES)("%s", (_name, wanted, diff) => {
  test.each(Object.keys(FORMS))("in %s", (form) => {
    const [before, after] = sides(diff).map(FORMS[form]);
    const run = (bytes) => editStackFile(parseStackFile(bytes, "stack.yml"), new Map(Object.entries(wanted)));
    expect(run(before).skipped).toEqual([]);
    expect(run(before).bytes.toString("latin1")).toBe(after.toString("latin1"));
    expect(run(after)).toEqual({ bytes: after, changes: [], skipped: [] });
  });
});

test("a variable stays, and the rest is written", () => {
  const { text, changes, skipped } = edit(
    "services:\n  web:\n    deploy:\n      resources:\n        limits:\n          memory: ${MEM:-1G}\n",
    { web: ALL, gone: LIMIT },
  );
  expect(text).toContain("memory: ${MEM:-1G}\n");
  expect(changes.map(({ field, from, to }) => [field, from, to])).toEqual([
    ["cpuReservation", undefined, "0.3"],
    ["memoryReservation", undefined, "128M"],
  ]);
  expect(skipped).toMatchObject([
    { key: "web", field: "memoryLimit", code: "variable", cure: "Deploy with MEM=256M." },
    { key: "gone", code: "not-in-file" },
  ]);
});

test.each([
  ["a merge key after the key that it also gives", "{deploy: {replicas: 1}, <<: *a}", /versions disagree/],
  ["a key that is there twice", "{deploy: {}, deploy: {}}", /given twice/],
  ["a list for a mapping", "{deploy: [1]}", /deploy is not a mapping \(line 4\)/],
  ["an anchor whose name was used again", "{x-other: &d {}, <<: *a}", /no edit that changes this service alone/],
])("%s is left alone, and other services are not", (_name, odd, reason) => {
  const { text, changes, skipped } = edit(
    `x-a: &a {deploy: &d {mode: global}}\nservices:\n  web: {}\n  odd: ${odd}\n`,
    { odd: LIMIT, web: LIMIT },
  );
  expect(text).toContain(`  odd: ${odd}\n`);
  expect(changes).toMatchObject([{ key: "web" }]);
  expect(skipped).toMatchObject([{ key: "odd", code: "unsafe", reason: expect.stringMatching(reason) }]);
});

const doubling = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join("\n");

test.each([
  ["", /has no services/],
  ["services:\n\tweb: {}", /malformed at line 2/],
  ["services: *none", /No anchor &none/],
  ["services: &all {web: *all}", /contains itself/],
  ["services: {web: {<<: 1}}", /takes only mappings/],
  [`a0: &a0 x\n${doubling}`, /million values/],
  ["[".repeat(200) + "]".repeat(200), /nested more than/],
  [Buffer.from("# caf\xe9\nservices: {}", "latin1"), /Save it as UTF-8/],
  ["#".repeat(MIB + 1), /over the limit/],
])("bad file %# is refused with its cause", (text, message) => {
  expect(() => parseStackFile(Buffer.from(text), "stack.yml")).toThrow(message);
});

/** Services that share mappings at every level, by alias or merge key, in block or flow style. */
function tangledFile(pick) {
  const anchors = [[], [], [], []];
  const children = [["deploy"], ["resources"], ["limits", "reservations"], ["cpus", "memory"]];
  let count = 0;
  function value(level, indent, inFlow) {
    if (level === 4) return ` "${1 + pick(3)}"`;
    const known = anchors[level];
    const alias = () => `*${known[pick(known.length)]}`;
    if (known.length > 0 && pick(4) === 0) return ` ${alias()}`;
    const isFlow = inFlow || pick(4) === 0;
    const entries = known.length > 0 && pick(2) ? [`<<: ${alias()}`] : [];
    for (const key of children[level]) if (pick(3)) entries.push(`${key}:${value(level + 1, `${indent}  `, isFlow)}`);
    if (entries.length === 0 || pick(2)) entries.push(`x-${count++}: kept`);
    const anchor = pick(2) ? ` &n${count}` : "";
    if (anchor) known.push(`n${count++}`);
    return anchor + (isFlow ? ` {${entries.join(", ")}}` : entries.map((entry) => ` # c\n${indent}${entry}`).join(""));
  }
  return `services:\n${["a", "b", "c", "d"].map((key) => `  ${key}:${value(0, "    ", false)}\n`).join("")}`;
}

test("however services share their settings, only those that are named change", () => {
  const read = (text) => JSON.parse(JSON.stringify(parse(text, { merge: true, maxAliasCount: -1 })));
  const property = fc.property(fc.gen(), fc.subarray(["a", "b", "c", "d"], { minLength: 1 }), (gen, keys) => {
    const before = tangledFile((count) => gen(() => fc.noBias(fc.nat(count - 1))));
    const { text, skipped } = edit(before, Object.fromEntries(keys.map((key) => [key, ALL])));
    const expected = read(before);
    for (const key of keys) {
      const resources = ((expected.services[key].deploy ??= {}).resources ??= {});
      resources.limits = { ...resources.limits, memory: "256M" };
      resources.reservations = { ...resources.reservations, cpus: "0.3", memory: "128M" };
    }
    expect(skipped, before).toEqual([]);
    expect(read(text), before).toEqual(expected);
    expect(text.split("# c")).toHaveLength(before.split("# c").length);
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});
