// Which of two profiles' calls are drawn as one frame. Both functions take what one caller
// calls on each side, as maps from a key to one of flameTree's calls.

// flamePairs goes by name alone. Within one build, another caller means other work.
function flamePairs(base, next) {
  "use strict";
  return [...new Set([...base.keys(), ...next.keys()])].map((key) => ({ base: base.get(key), next: next.get(key) }));
}

// flameAlign is for two builds, between which callers are added, inlined and renamed:
//
//   13: ServerLoop › PostgresMain
//   17: ServerLoop › postmaster_child_launch › BackendMain › PostgresMain
//
// By name, all below ServerLoop would be drawn twice. So a call that leads to what the other
// side calls directly becomes a host: a frame of one side only, with those calls of the other
// side as guests below it, where they meet their namesakes. Of a renamed function, the old
// name hosts the new, and the new hosts what the old one calls. Without the other side's
// hosts, each side's stacks are still exactly as they were sampled.
function flameAlign(base, next) {
  "use strict";
  const LOOKAHEAD = 5; // levels in which a namesake is looked for
  const LEAST_ALIKE = 0.2; // of a function's share below a guest, that its namesake below the host must have
  const LEAST_OF_GUEST = 0.5; // of a guest's time, that must be in such functions
  const LEAST_OF_HOST = 0.2; // of a host's time, likewise: palloc in common is not enough
  const NAMESAKE_WEIGHT = 4; // how much better a fit must be, to part two calls of one name
  const PER_LEVEL = 0.9; // a fit further down counts for less, so that the frame that was added is the host

  if (base.size === 0 || next.size === 0) return flamePairs(base, next);

  const sum = (items, measure) => [...items].reduce((total, item) => total + measure(item), 0);
  const free = { base: new Map(base), next: new Map(next) };
  const otherThan = (side) => (side === "base" ? "next" : "base");
  // Shares are compared and not times, since the same work may have become ten times as fast.
  const whole = { base: sum(base.values(), (call) => call.total), next: sum(next.values(), (call) => call.total) };
  const share = (call, side) => (call ? call.total / whole[side] : 0);
  // Another statement or plan node is a real difference.
  const candidates = (side) => [...free[side].values()].filter((call) => call.category.id !== "sql" && call.total > 0);
  const fitByName = (key) =>
    NAMESAKE_WEIGHT * Math.min(share(free.base.get(key), "base"), share(free.next.get(key), "next"));

  // reach is the share of each function that a call soon leads to.
  function reach(call, side, levels = LOOKAHEAD, shares = new Map()) {
    for (const callee of call.calls.values()) {
      shares.set(callee.key, Math.max(share(callee, side), shares.get(callee.key) ?? 0));
      if (levels > 1) reach(callee, side, levels - 1, shares);
    }
    return shares;
  }

  // meetings are the outermost calls, from this one down, that have a namesake within that reach.
  function meetings(call, side, reached, level = 0) {
    const ours = share(call, side);
    const theirs = reached.get(call.key) ?? 0;
    if (theirs > LEAST_ALIKE * ours) return [{ ours, theirs, fit: Math.min(ours, theirs) * PER_LEVEL ** level }];
    if (level === LOOKAHEAD) return [];
    return [...call.calls.values()].flatMap((callee) => meetings(callee, side, reached, level + 1));
  }

  function offer(host, side) {
    const other = otherThan(side);
    const reached = reach(host, side);
    const invited = candidates(other)
      .map((call) => ({ call, met: meetings(call, other, reached) }))
      .filter(({ call, met }) => sum(met, (m) => m.ours) > LEAST_OF_GUEST * share(call, other))
      .filter(({ call, met }) => sum(met, (m) => m.fit) > fitByName(call.key));
    const met = invited.flatMap((guest) => guest.met);
    const fit = sum(met, (m) => m.fit);
    if (sum(met, (m) => m.theirs) <= LEAST_OF_HOST * share(host, side) || fit <= fitByName(host.key)) return null;
    // Of two calls that could host each other, the one that also does other work should be outside.
    const merit = (fit * sum(met, (m) => m.ours)) / sum(invited, ({ call }) => share(call, other));
    return { host, side, merit, guests: new Map(invited.map(({ call }) => [call.key, call])) };
  }

  const offers = ["base", "next"].flatMap((side) => candidates(side).flatMap((host) => offer(host, side) ?? []));
  const hosts = [];
  for (const { host, side } of offers.sort((a, b) => b.merit - a.merit)) {
    // Better offers may have taken this host, or its guests.
    const guests = free[side].has(host.key) && offer(host, side)?.guests;
    if (!guests) continue;
    free[side].delete(host.key);
    for (const key of guests.keys()) free[otherThan(side)].delete(key);
    hosts.push({ [side]: host, only: side, guests });
  }
  return [...hosts, ...flamePairs(free.base, free.next)];
}
