import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

/**
 * Lets a command inside a lab's node reboot any node, as `ssh NODE reboot` would. The command leaves a file and returns
 * at once. After `delayMs` the host switches that node off without warning, and after `offMs` on again.
 */
export class PowerSwitch {
  /** `{ n, askedAt, offAt, onAt }` for each reboot, filled in as it goes. */
  reboots = [];
  #isOver = false;

  constructor(lab, { delayMs, offMs, onChange = () => {} }) {
    Object.assign(this, { lab, delayMs, offMs, onChange, folder: `${lab.directory}/reboots` });
    mkdirSync(this.folder, { recursive: true });
    this.command = `touch "${this.folder}/$SWARMOPT_NODE_NAME"`;
    this.serving = this.#serve();
  }

  async #serve() {
    const pending = [];
    for (; !this.#isOver; await sleep(100))
      for (const name of readdirSync(this.folder)) {
        rmSync(`${this.folder}/${name}`);
        pending.push(this.reboot(Number(name.replace("node", ""))));
      }
    await Promise.all(pending);
  }

  async reboot(n) {
    const reboot = { n, askedAt: Date.now() };
    this.reboots.push(reboot);
    await sleep(this.delayMs);
    reboot.offAt = Date.now();
    await this.onChange(n, "off");
    await this.lab.kill(n);
    await sleep(this.offMs);
    await this.lab.start(n);
    reboot.onAt = Date.now();
    await this.onChange(n, "on");
  }

  /** Waits until every node is on again. */
  stop() {
    this.#isOver = true;
    return this.serving;
  }
}
