function dominates(one, other) {
  let better = false;
  for (let index = 0; index < one.length; index++) {
    if (one[index] > other[index]) return false;
    better ||= one[index] < other[index];
  }
  return better;
}

/** The Pareto fronts, best first. In lexical order, a member can only be dominated by those before it. */
export function paretoFronts(members) {
  const lexical = (a, b) => a.objectives.reduce((order, value, index) => order || value - b.objectives[index], 0);
  const fronts = [];
  for (const member of members.toSorted(lexical)) {
    const front = fronts.find((rivals) => !rivals.some((rival) => dominates(rival.objectives, member.objectives)));
    if (front) front.push(member);
    else fronts.push([member]);
  }
  return fronts;
}

/** A front in the order of its crowding distance, the loneliest first. */
function byCrowding(front) {
  const entries = front.map((member) => ({ member, room: 0 }));
  for (const objective of front[0].objectives.keys()) {
    entries.sort((a, b) => a.member.objectives[objective] - b.member.objectives[objective]);
    const values = entries.map(({ member }) => member.objectives[objective]);
    const span = values.at(-1) - values[0];
    if (span === 0) continue;
    entries.forEach((entry, index) => {
      const atEnd = index === 0 || index === entries.length - 1;
      entry.room += atEnd ? front.length : (values[index + 1] - values[index - 1]) / span;
    });
  }
  return entries.sort((a, b) => b.room - a.room).map(({ member }) => member);
}

/** NSGA-II (Deb et al., 2002). Returns the last generation's best front, which is empty if nothing was feasible. */
export function nsga2(species, { population, generations }, random, { deadline, iterations = generations }) {
  let ranked = [];
  // The population is sorted, so the lower of two positions wins a binary tournament.
  const parent = () => ranked[Math.min(random.below(ranked.length), random.below(ranked.length))].genome;
  for (let generation = 0; generation <= iterations && performance.now() < deadline; generation++) {
    const pool = [...ranked];
    for (let born = 0; born < population && performance.now() < deadline; born++) {
      const child = ranked.length === 0 ? species.spawn() : species.breed(parent(), parent());
      if (child) pool.push(child);
    }
    ranked = paretoFronts(pool).flatMap(byCrowding).slice(0, population);
  }
  return paretoFronts(ranked)[0] ?? [];
}
