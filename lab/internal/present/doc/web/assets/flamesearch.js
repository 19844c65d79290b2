// flameSearch reads what was typed into the flame graph's search, and is null if nothing was.
//
// A category's id or label, spelled exactly, is that category. Anything else is part of a
// function's name, in any case, or its whole name as perf prints it; failing that, a category
// in any case. Quotes make it a function's name whatever it says.
function flameSearch(data, typed) {
  "use strict";
  const quoted = /^["“]/.test(typed.trim());
  const text = quoted ? typed.trim().replace(/^["“]|["”]$/g, "") : typed.trim();
  if (text === "") return null;

  const rewrites = data.rewrites.map((r) => [new RegExp(r.pattern), r.with]);
  const identity = (name) => rewrites.reduce((s, [pattern, by]) => s.replace(pattern, by), name).toLowerCase();
  const part = text.toLowerCase();
  // perf report puts [.] or [k] before a name, perf script an offset after it, and people brackets.
  const whole = identity(text.replace(/^\[[.k]\]\s+|(\+0x[0-9a-f]+|\(\))$/g, ""));
  const names = new Set(data.names.filter((name) => name.toLowerCase().includes(part) || identity(name) === whole));

  // The SQL's frames take no time of their own, so as a category they would find none.
  const categories = quoted ? [] : data.categories.filter((c) => c.id !== "sql");
  const category = categories.find((c) => c.id === text || c.label === text) ??
    categories.find((c) => names.size === 0 && (c.id === part || c.label.toLowerCase() === part));

  const isMatch = (frame) => (category ? frame.category === category : names.has(frame.name));
  const matches = (node) => node.frames.some(isMatch);
  // In a row of several frames, only the last has time of its own.
  const isOwn = (node) => node.frames.length > 0 && isMatch(node.frames.at(-1));
  const inside = (node, measure) => node.children.reduce((sum, child) => sum + measure(child), 0);

  // own is the time in the matches themselves; self is "selfBase" or "selfNext".
  const own = (node, self) => (isOwn(node) ? node[self] : 0) + inside(node, (child) => own(child, self));
  // total includes what they call, but only once where they recurse; side is "base" or "next".
  const total = (node, side) =>
    node.frames.some((f) => isMatch(f) && (f.only ?? side) === side) ? node[side] : inside(node, (child) => total(child, side));

  // hidesNames says that the text, taken for a category, is also in the name of a function.
  return { text, category, hidesNames: Boolean(category) && names.size > 0, matches, own, total };
}
