/** `bun run soak [--seed N] [--kills N] [--only PART]…`. See docs/testing.md. */
import { parseArgs } from "node:util";
import pLimit from "p-limit";
import { fullDisk, readOnlyDisk } from "./bad-disk";
import { badServer } from "./bad-server";
import { crowd } from "./crowd";
import { KILLS } from "./kills";
import { Soak } from "./soak";

const { values } = parseArgs({
  options: {
    seed: { type: "string", default: String(Date.now() % 1e6) },
    kills: { type: "string", default: "1000" },
    only: { type: "string", multiple: true },
    unshared: { type: "boolean" },
  },
});
const [seed, kills] = [Number(values.seed), Number(values.kills)];
const soak = new Soak(seed, (fault) => {
  console.error(`FAULT in ${fault}`);
  process.exitCode = 1;
});

const killing = (name) => async () => {
  const killer = await soak.kill(name, Math.ceil(kills * KILLS[name].share));
  const met = Object.entries(killer.met).map(([state, count]) => `${count} ${state}`);
  console.log(`${name}: ${killer.kills} kills, ${met}`);
};

const repeating = (name: string, scenario, share: number) => async () =>
  console.log(`${name}: ${await soak.repeat(name, scenario, Math.ceil(kills * share))} rounds`);

async function disks() {
  if (values.unshared) {
    await repeating("full disk", fullDisk, 0.04)();
    return repeating("read-only disk", readOnlyDisk, 0.02)();
  }
  const again = [
    process.execPath,
    import.meta.path,
    `--seed=${seed}`,
    `--kills=${kills}`,
    "--only=disks",
    "--unshared",
  ];
  const { exitCode } = await Bun.$`unshare --map-root-user --mount ${again}`.nothrow();
  if (exitCode !== 0) process.exitCode = 1;
}

const PARTS = {
  ...Object.fromEntries(Object.keys(KILLS).map((name) => [name, killing(name)])),
  server: repeating("bad server", badServer, 0.09),
  disks,
  crowd: repeating("ten processes", crowd, 0.003),
};

const chosen = values.only ?? Object.keys(PARTS);
if (!Number.isInteger(seed) || !(kills > 0) || !chosen.every((name) => Object.hasOwn(PARTS, name))) {
  console.error(`Usage: bun run soak [--seed N] [--kills N] [--only ${Object.keys(PARTS).join("|")}]…`);
  process.exit(2);
}

if (!values.unshared) console.log(`Seed ${seed}`);
await pLimit(2).map(chosen, (name) => PARTS[name]());
await soak.finish();
if (!values.unshared) console.log(`${process.exitCode ? "Failed" : "No faults"}, in ${Math.round(process.uptime())} s`);
