/** The routes under /api, which belong to the page. */
import type { FastifyInstance } from "fastify";
import { nameFinder } from "../../base/names.js";
import { suggestion } from "../../base/text.js";
import { RANGES, type ServiceLoadView } from "../../dashboard/api.js";
import type { Answers } from "./answers.js";
import { attentionOf } from "./attention.js";
import { nodePage } from "./node-page.js";
import { MOST_EVENTS } from "./sections.js";
import { servicePage } from "./service-page.js";
import { advicePage, capacityPage } from "./swarm-pages.js";

/** A request that is at fault itself. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

type Query = { Querystring: Partial<Record<"name" | "range", string | string[]>> };

function rangeIn({ range = "1h" }: Query["Querystring"]): string {
  if (typeof range === "string" && Object.hasOwn(RANGES, range)) return range;
  throw new Refusal(400, `The range must be one of ${Object.keys(RANGES).join(", ")}.`);
}

function named<T>(
  noun: string,
  all: readonly T[],
  nameOf: (each: T) => string,
  { name = "" }: Query["Querystring"],
): T {
  const names = all.map(nameOf);
  const found = nameFinder(names)(String(name));
  if (found !== undefined) return all[names.indexOf(found)]!;
  const hint = suggestion(String(name), names) || " If it has been removed, the timeline says when.";
  throw new Refusal(404, `No ${noun} is named ${String(name)}.${hint}`);
}

export function routeApi(app: FastifyInstance, answers: Answers): void {
  app.get("/api/attention", () => attentionOf(answers));
  app.get("/api/overview", async () => answers.overview(await answers.look()));
  app.get("/api/limits", async () => (await answers.look()).limits);
  app.get("/api/capacity", async () => capacityPage(answers, await answers.look()));
  app.get("/api/advice", async () => advicePage(answers, await answers.look()));
  app.get("/api/history", async () => (await answers.timeline()).events.slice(-MOST_EVENTS));
  app.get<Query>("/api/load", async ({ query }) => {
    const range = rangeIn(query);
    if (query.name === undefined) return answers.nodeLoad(range);
    const { snapshot } = await answers.look();
    return answers.nodeLoad(range, named("node", snapshot.nodes, (node) => node.hostname, query).id);
  });
  app.get<Query>("/api/node", async ({ query }) => {
    const look = await answers.look();
    return nodePage(
      answers,
      look,
      named("node", look.snapshot.nodes, (node) => node.hostname, query),
    );
  });
  app.get<Query>("/api/service", async ({ query }) => {
    const look = await answers.look();
    return servicePage(
      answers,
      look,
      named("service", look.state.services, (service) => service.name, query),
    );
  });
  app.get<Query>("/api/service-load", async ({ query }): Promise<ServiceLoadView> => {
    const [range, { state }] = [rangeIn(query), await answers.look()];
    const { name, limits, reservations } = named("service", state.services, (service) => service.name, query);
    return { ...(await answers.serviceLoad(name, range)), limit: limits, reservation: reservations };
  });
}
