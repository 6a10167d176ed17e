import fc from "fast-check";
import { expect, test } from "vitest";
import { UserError } from "../../../src/base/errors.js";
import { findEndpoint } from "../../../src/docker/endpoint.js";

const find = (DOCKER_HOST, more) => findEndpoint({ DOCKER_CONFIG: "/nonexistent", DOCKER_HOST, ...more });

test.each([
  [undefined, {}, { kind: "socket", path: "/var/run/docker.sock" }],
  ["unix:///run/user/1/docker.sock", { DOCKER_CONTEXT: "other" }, { path: "/run/user/1/docker.sock" }],
  ["manager", {}, { kind: "tcp", host: "manager", port: 2375, tls: undefined }],
  [
    "tcp://[::1]/engine/",
    { DOCKER_TLS_VERIFY: "1" },
    { host: "::1", port: 2376, pathPrefix: "/engine", tls: { rejectUnauthorized: true } },
  ],
  ["ssh://me:secret@manager:2222", {}, { kind: "ssh", user: "me", port: "2222", address: "ssh://me@manager:2222" }],
])("%s", (host, more, endpoint) => expect(find(host, more)).toMatchObject(endpoint));

test("any other text is an endpoint or a clear error", () => {
  fc.assert(
    fc.property(fc.constantFrom("", "tcp://", "ssh://", "ssh://%", "fd://"), fc.string(), (scheme, rest) => {
      try {
        expect(find(scheme + rest).kind).toMatch(/socket|tcp|ssh/);
      } catch (error) {
        expect(error).toBeInstanceOf(UserError);
      }
    }),
    { seed: 1, numRuns: 1000 },
  );
});
