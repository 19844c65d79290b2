// flameTree merges one profile, or a base and a new one, into the tree that is
// drawn. Every node has base and next, its time with all that it calls, and
// selfBase and selfNext, its time alone. Its width, value, takes the larger side
// of each stack, so that code that vanished is as wide as code that appeared.
// The frames of the SQL come first in each stack, and are left out unless withSQL.
function flameTree(data, base, next, withSQL) {
  "use strict";
  const make = (name, category) => ({ name, category, selfBase: 0, selfNext: 0, byKey: new Map() });
  const root = make("all", null);
  // Times can be compared only in one unit; otherwise shares are.
  const unit = !base || base.unit === next.unit ? next.unit : "share";

  const add = (profile, side) => {
    const scale = (unit === "share" ? 1 : profile.total) / 1e9;
    const path = [root];
    for (let i = 0; i < profile.nodes.length; i += 4) {
      const [depth, name, category, self] = profile.nodes.slice(i, i + 4);
      if (!withSQL && data.categories[category].id === "sql") {
        path[depth] = root;
        continue;
      }
      const siblings = path[depth - 1].byKey;
      const key = name * data.categories.length + category;
      if (!siblings.has(key)) siblings.set(key, make(data.names[name], data.categories[category]));
      path[depth] = siblings.get(key);
      path[depth][side] += self * scale;
    }
  };
  if (base) add(base, "selfBase");
  add(next, "selfNext");

  const total = (node) => {
    node.children = [...node.byKey.values()].sort((a, b) => (a.name < b.name ? -1 : a.name > b.name ? 1 : 0));
    delete node.byKey;
    node.base = node.selfBase;
    node.next = node.selfNext;
    node.value = Math.max(node.selfBase, node.selfNext);
    for (const child of node.children) {
      total(child);
      node.base += child.base;
      node.next += child.next;
      node.value += child.value;
    }
  };
  total(root);

  // Every stack of a backend starts with the same frames, from the C runtime to
  // the main loop. Where they neither branch nor take time, one row holds them.
  const isStartup = (node) => ["backend", "support", "unnamed", "other"].includes(node.category.id);
  // Under each place in the SQL, so does all the C that only leads there.
  const passesOn = (node) => node.selfBase + node.selfNext === 0 && node.children.length === 1;
  const shorten = (node, underSQL) => {
    if (node.category.id === "sql") return node.children.forEach((child) => shorten(child, true));
    const joins = (child) => (underSQL ? passesOn(child) : isStartup(node) && isStartup(child));
    while (passesOn(node) && joins(node.children[0])) {
      Object.assign(node, node.children[0], { name: `${node.name} › ${node.children[0].name}` });
    }
  };
  root.children.forEach((node) => shorten(node, false));
  return { root, unit };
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
