// The simulator's response times against textbook formulas and a discrete-event run.
import { predict } from "./alphar/predict.js";
import { runEvents } from "./alphar/events.js";

const WORK = 5;

/** The mean response time of M/M/c, by Erlang's C formula. */
function erlang(servers, utilisation) {
  let blocked = 1;
  for (let n = 1; n <= servers; n++)
    blocked = (servers * utilisation * blocked) / (n + servers * utilisation * blocked);
  const chanceOfWait = blocked / (1 - utilisation * (1 - blocked));
  return WORK * (1 + chanceOfWait / (servers * (1 - utilisation)));
}

function oneQueue(name, cores, utilisation, variability, formula) {
  const requests = [{ perSecond: (1000 * cores * utilisation) / WORK, call: { service: "only" } }];
  const description = { services: { only: { cpuTime: WORK, variability } }, requests };
  return { name: `${name} at ${100 * utilisation}%`, description, pools: quotas({ only: cores }), formula };
}

const quotas = (cores) => Object.entries(cores).map(([name, cpu]) => ({ cpu, weights: { [name]: 1 } }));
const to = (service, ...calls) => ({ service, calls });

// It uses 0.16, 0.3 and 0.14 cores.
const SHOP = {
  services: {
    web: { cpuTime: 2, fixedTime: 1 },
    api: { cpuTime: 5, fixedTime: 1 },
    db: { cpuTime: 1, fixedTime: 0.5 },
  },
  requests: [
    { perSecond: 60, call: to("web", to("api", to("db"), to("db"))) },
    { perSecond: 20, call: to("web", to("db")) },
  ],
};
const WITH_HOG = { ...SHOP, services: { ...SHOP.services, hog: { appetite: { cpu: 2, disk: 0 } } } };
const EVEN = { web: 1, api: 1, db: 1 };

/** A Jackson network: each service is an M/M/1 queue, and Little's law gives the mean. */
function shop(web, api, db) {
  const inQueues = 0.16 / (web - 0.16) + 0.3 / (api - 0.3) + 0.14 / (db - 0.14);
  const formula = (1000 * inQueues + 80 * 1 + 60 * 1 + 140 * 0.5) / 80;
  return {
    name: `3 services on ${web}, ${api}, ${db} cores`,
    description: SHOP,
    pools: quotas({ web, api, db }),
    formula,
  };
}

const CASES = [
  oneQueue("M/M/1", 1, 0.5, 1, erlang(1, 0.5)),
  oneQueue("M/M/1", 1, 0.85, 1, erlang(1, 0.85)),
  oneQueue("M/D/1", 1, 0.7, 0, WORK * (1 + 0.7 / (2 * (1 - 0.7)))),
  oneQueue("M/M/2", 2, 0.7, 1, erlang(2, 0.7)),
  oneQueue("M/M/8", 8, 0.85, 1, erlang(8, 0.85)),
  shop(0.25, 0.45, 0.25),
  shop(0.4, 0.6, 0.4),
  shop(1, 1, 1),
  { name: "3 services sharing 1 core", description: SHOP, pools: [{ cpu: 1, weights: EVEN }] },
  { name: "3 services sharing 2 cores", description: SHOP, pools: [{ cpu: 2, weights: EVEN }] },
  { name: "3 services and a hog on 1 core", description: WITH_HOG, pools: [{ cpu: 1, weights: { ...EVEN, hog: 1 } }] },
  { name: "3 services and a hog on 2 cores", description: WITH_HOG, pools: [{ cpu: 2, weights: { ...EVEN, hog: 1 } }] },
];

const against = (value, truth) =>
  truth === undefined
    ? "–"
    : `${truth.toFixed(1)} (${value < truth ? "" : "+"}${(100 * (value / truth - 1)).toFixed(1)}%)`;

export async function run({ short }) {
  const requests = short ? 2000 : 200_000;
  const rows = CASES.map(({ name, description, pools, formula }) => {
    const { mean, p95 } = predict(description, pools);
    const events = runEvents(description, pools, requests, 1);
    return [
      name,
      mean.toFixed(1),
      against(mean, formula),
      against(mean, events.mean),
      p95.toFixed(1),
      against(p95, events.p95),
    ];
  });
  const columns = ["Case", "Mean", "By formula", "By events", "p95", "By events"];
  const notes = [`Milliseconds, with the simulator's error in brackets. Each event run has ${requests} requests.`];
  return [{ title: "The latency simulator against queueing theory", columns, rows, notes }];
}
