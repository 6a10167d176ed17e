import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, copyFileSync, mkdirSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { createServer } from "node:tls";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { expectOneLineFailure, scratch } from "../support/cli.js";
import { startLab } from "../support/lab.js";
import { startProxy } from "../support/proxy.js";
import { IS_SHORT } from "../support/short.js";
import { deploy, runningTasks } from "../support/workloads.js";

let lab;
beforeAll(async () => {
  lab = await startLab({ nodes: 2 });
  await deploy(lab, "web", { replicas: 2, on: [1] });
});
afterAll(() => lab?.down());

const run = (program, ...args) => execFileSync(program, args, { stdio: "pipe" });
const recover = (env) => lab.swarmopt(["recover"], { env });
const expectConnected = (result) => expect(result).toMatchObject({ code: 0, stdout: "There is nothing to recover.\n" });

/** One self-signed certificate serves as the authority and for both ends. */
function certificates() {
  const { folder } = scratch();
  const [cert, key] = [join(folder, "cert.pem"), join(folder, "key.pem")];
  const subject = ["-subj", "/CN=engine", "-addext", "subjectAltName=IP:127.0.0.1"];
  run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", key, "-out", cert, ...subject);
  copyFileSync(cert, join(folder, "ca.pem"));
  return { folder, cert, key };
}

test("over mutual TLS, by variables or by a context, and never to a stranger", async () => {
  const { folder, cert, key } = certificates();
  const options = { cert: readFileSync(cert), key: readFileSync(key), ca: readFileSync(cert), requestCert: true };
  const server = createServer(options, (client) =>
    client
      .on("error", () => {})
      .pipe(connect(lab.socket(1)))
      .pipe(client),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close());
  const DOCKER_HOST = `tcp://127.0.0.1:${server.address().port}`;

  expectConnected(await recover({ DOCKER_HOST, DOCKER_TLS_VERIFY: "1", DOCKER_CERT_PATH: folder }));
  expectOneLineFailure(
    await recover({ DOCKER_HOST, DOCKER_TLS_VERIFY: "1", DOCKER_CERT_PATH: certificates().folder }),
    /TLS/,
  );

  const DOCKER_CONFIG = scratch().folder;
  const context = (...args) => run("env", "-u", "DOCKER_HOST", "docker", "--config", DOCKER_CONFIG, "context", ...args);
  context("create", "secure", "--docker", `host=${DOCKER_HOST},ca=${cert},cert=${cert},key=${key}`);
  context("create", "worker", "--docker", `host=${lab.dockerHost(2)}`);
  context("use", "secure");
  const env = { DOCKER_HOST: "", DOCKER_CONFIG };
  expectConnected(await recover(env));
  expectOneLineFailure(await recover({ ...env, DOCKER_CONTEXT: "worker" }), /not a manager/);
  expectOneLineFailure(await recover({ ...env, DOCKER_CONTEXT: "gone" }), /no Docker context named gone/);
});

test("over ssh, once the host's key is known", async () => {
  const { folder, write } = scratch();
  for (const name of ["host", "user"]) run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", join(folder, name));
  mkdirSync("/run/sshd", { recursive: true });
  const sshd = write(
    "sshd_config",
    `HostKey ${folder}/host\nAuthorizedKeysFile ${folder}/user.pub\nStrictModes no\nUsePAM yes\n`,
  );
  // sshd talks over a pipe, so nothing listens and no name is looked up.
  const client = [
    `ProxyCommand /usr/sbin/sshd -i -f ${sshd}`,
    `IdentityFile ${folder}/user`,
    `UserKnownHostsFile ${folder}/known`,
  ];
  chmodSync(write("ssh", `#!/bin/sh\nexec /usr/bin/ssh -F ${write("ssh_config", client.join("\n"))} "$@"\n`), 0o755);
  const env = { PATH: `${folder}:${process.env.PATH}`, DOCKER_HOST: `ssh://root@manager${lab.socket(1)}` };

  expectOneLineFailure(await recover(env), /host key .* is unknown/);
  write("known", `manager ${readFileSync(join(folder, "host.pub"), "utf8")}`);
  expectConnected(await recover(env));
});

test.skipIf(IS_SHORT)("behind a read-only proxy, planning works and a move names the missing permission", async () => {
  const proxy = await startProxy(lab.socket(1), join(scratch().folder, "proxy.sock"), (method) => method === "GET");
  onTestFinished(proxy.close);
  const before = await runningTasks(lab);
  expect((await lab.swarmopt(["plan"], { env: proxy.env })).code).toBe(0);
  const move = await lab.swarmopt(["move", "web", "--from", "node1", "--to", "node2"], { env: proxy.env });
  expectOneLineFailure(move, /forbids POST \/configs.*POST=1/);
  expect(proxy.seen.filter(({ method }) => method !== "GET")).toHaveLength(1);
  expect(await runningTasks(lab)).toEqual(before);
});
