// flameTree merges one profile, or a base and a new one, into the tree that is drawn.
// The frames of the SQL come first in each stack, and are left out unless withSQL.
//
// Every node has base and next, its time with all that is drawn below it, and
// selfBase and selfNext, its time alone. Its width, value, takes the larger side
// of each stack, so that code that vanished is as wide as code that appeared.
// Its frames are the functions that its row stands for, which is usually one. A frame
// with only, "base" or "next", is not in the other side's stacks: see flameAlign.
//
// A node whose name leaves out some of its frames is folded. Nodes keep their ids from one call to
// the next, and those with an id in the set unfolded get a row for each frame.
function flameTree(data, base, next, withSQL, unfolded) {
  "use strict";
  // Times can be compared only in one unit; otherwise shares are.
  const unit = !base || base.unit === next.unit ? next.unit : "share";
  const acrossBuilds = Boolean(base) && base.build !== next.build;
  const isSQL = (category) => category?.id === "sql";
  // One build may read a name that another infers, or charge a helper to another caller.
  const keyOf = (name, category) =>
    acrossBuilds && !isSQL(category) ? flameBareName(name) : `${category.id}\n${name}`;

  // callTree is one side. Its calls are by key, and its total includes them.
  function callTree(profile) {
    const make = (key, name, category) => ({ key, name, category, self: 0, total: 0, calls: new Map() });
    const root = make("", "all", null);
    const scale = (unit === "share" ? 1 : profile.total) / 1e9;
    const path = [root];
    for (let i = 0; i < profile.nodes.length; i += 4) {
      const [depth, nameAt, categoryAt, self] = profile.nodes.slice(i, i + 4);
      const [name, category] = [data.names[nameAt], data.categories[categoryAt]];
      if (!withSQL && isSQL(category)) {
        path[depth] = root;
        continue;
      }
      const siblings = path[depth - 1].calls;
      const key = keyOf(name, category);
      if (!siblings.has(key)) siblings.set(key, make(key, name, category));
      path[depth] = siblings.get(key);
      path[depth].self += self * scale;
    }
    const addUp = (call) =>
      (call.total = [...call.calls.values()].reduce((sum, callee) => sum + addUp(callee), call.self));
    addUp(root);
    return root;
  }

  // merge draws a call of either side or of both. With only, it is of that side, and
  // guests are the other side's calls that go below it.
  let ids = 0;
  function merge({ base, next, only, guests }) {
    const { name, category } = next ?? base;
    const callsOf = (call) => call?.calls ?? guests ?? new Map();
    const pairs = (acrossBuilds ? flameAlign : flamePairs)(callsOf(base), callsOf(next));
    const children = pairs.map(merge).sort((a, b) => (a.name < b.name ? -1 : a.name > b.name ? 1 : 0));
    const below = (field) => children.reduce((sum, child) => sum + child[field], 0);
    const [selfBase, selfNext] = [base?.self ?? 0, next?.self ?? 0];
    return {
      id: ids++, name, category, children, selfBase, selfNext,
      frames: category ? [{ name, category, only }] : [],
      base: selfBase + below("base"),
      next: selfNext + below("next"),
      value: Math.max(selfBase, selfNext) + below("value"),
    };
  }
  const root = merge({ base: base && callTree(base), next: callTree(next) });

  // Every stack of a backend starts with the same frames, from the C runtime to
  // the main loop. Where they neither branch nor take time, one row holds them.
  const isStartup = (node) => ["backend", "support", "unnamed", "other"].includes(node.category.id);
  // Under each place in the SQL, so does all the C that only leads there.
  const passesOn = (node) => node.selfBase + node.selfNext === 0 && node.children.length === 1;
  const MOST_NAMED = 3; // more would push the last name, which is the one that matters, out of the label
  // A call that the report names as a cause keeps a row of its own, and so does the user's own C.
  const contrasts = data.profiles.filter((p) => p === next || p.base === next.name);
  const causes = new Set(contrasts.flatMap((p) => Object.keys(p.culprits ?? {}).filter((name) => p.culprits[name].withCalls)));
  const standsAlone = (node) => causes.has(flameBareName(node.name)) || node.category.id === "workload";
  const shorten = (node, underSQL) => {
    if (unfolded.has(node.id)) return;
    if (isSQL(node.category)) return node.children.forEach((child) => shorten(child, true));
    const joins = (child) => (underSQL ? passesOn(child) : isStartup(node) && isStartup(child));
    const mayJoinNext = () => passesOn(node) && joins(node.children[0]);
    while (mayJoinNext() && !standsAlone(node) && !standsAlone(node.children[0])) {
      const [child] = node.children;
      Object.assign(node, child, { id: node.id, frames: [...node.frames, ...child.frames] });
    }
    if (mayJoinNext()) shorten(node.children[0], underSQL);
    const names = node.frames.map((frame) => frame.name);
    node.folded = names.length > MOST_NAMED;
    node.name = node.folded ? `${names.length - 1} callers › ${names.at(-1)}` : names.join(" › ");
  };
  root.children.forEach((node) => shorten(node, false));
  return { root, unit };
}

// flameBareName leaves out the question mark of a name that was inferred.
function flameBareName(name) {
  "use strict";
  return name.replace(/\?$/, "");
}

// flameAmount prints v, which is in unit: "ns/row", "cpu ns/row", "cpu ms", "wall ms" or "share".
function flameAmount(v, unit) {
  "use strict";
  const digits = (n) => n.toLocaleString("en", { maximumSignificantDigits: 3 });
  if (unit === "share") return digits(100 * v) + "%";
  if (unit === "cpu ms" || unit === "wall ms") return digits(v) + " ms";
  const [size, name] = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]].find(([n]) => Math.abs(v) >= n) || [1, "ns"];
  return `${digits(v / size)} ${name}${unit.startsWith("cpu") ? " of CPU" : ""}${unit.slice(unit.indexOf("/"))}`;
}
