// The flame graph. d3-flame-graph lays it out and zooms; this file adds the
// colours, the readout, the controls and the keyboard.
(() => {
  "use strict";

  const $ = (id) => document.getElementById(id);
  const data = JSON.parse($("profiles").textContent);
  const [graph, nextSelect, baseSelect, search, sqlBox] = ["graph", "new", "base", "search", "sql"].map((id) => $("flame-" + id));
  const fills = { more: [240, 145, 74], less: [82, 159, 230], same: [214, 218, 224] };
  const rgb = (channels) => `rgb(${channels.map(Math.round)})`;
  const LEAST_IN_LEGEND = 0.005; // of the whole time
  const ROUNDING = 1e-7; // of the whole time: a difference below it comes of storing shares as integers

  const ITS_BASELINE = "baseline"; // the choice under "Compare with" that follows the profile
  const NOTHING = "nothing";

  let chart, tree, differential;
  let profiles; // base, which may be undefined, and next
  let culprits; // the functions that the report names for this pair, by name
  const unfolded = new Set(); // the ids of the rows of callers that the reader has opened
  let top, cursor; // the library's nodes, whose data are the tree's
  let query = null; // what flameSearch made of the search
  let visited = -1; // the match that Enter last zoomed to

  const amount = (v) => flameAmount(v, tree.unit);
  const signed = (v) => (Math.abs(v) < ROUNDING * tree.root.value ? amount(0) : (v > 0 ? "+" : "") + amount(v));
  const change = (base, next) => {
    if (!differential) return amount(next);
    return base + next === 0 ? "none" : `from ${amount(base)} to ${amount(next)} (${signed(next - base)})`;
  };
  const nameOf = (side) => profiles[side].name;
  const onlySide = (node) => node.frames.at(-1)?.only;

  // presence is "base" or "next" for a frame that only that side's stacks have.
  function presence(node) {
    if (!differential || !node.category) return undefined;
    return onlySide(node) ?? (node.base === 0 ? "next" : node.next === 0 ? "base" : undefined);
  }

  // blame is the sign of a culprit's change, in those of its frames that changed the same way. Else it is 0.
  function blame(node) {
    const culprit = culprits.get(flameBareName(node.name));
    if (!culprit) return 0;
    const total = { base: -node.base, next: node.next }[onlySide(node)] ?? node.next - node.base;
    const moved = culprit.withCalls ? total : node.selfNext - node.selfBase;
    return culprit.sign * moved > ROUNDING * tree.root.value ? culprit.sign : 0;
  }

  function fill({ data: node }) {
    if (!differential) return node.category ? node.category.colour : rgb(fills.same);
    const part = blame(node) || (node.next - node.base) / (Math.max(node.next, node.base) || 1);
    return rgb(fills.same.map((c, i) => c + Math.abs(part) * (fills[part < 0 ? "less" : "more"][i] - c)));
  }

  // elsewhere gives the total of a function that has several frames, as it does under several lines of SQL.
  function elsewhere(node) {
    const name = node.frames.at(-1)?.name;
    const has = (n, side) => n.frames.some((f) => f.name === name && (!side || (f.only ?? side) === side));
    const outermost = (n, side) => (has(n, side) ? [n] : n.children.flatMap((child) => outermost(child, side)));
    const total = (side) => outermost(tree.root, side).reduce((sum, n) => sum + n[side], 0);
    const places = outermost(tree.root).length;
    return places > 1 ? ` In all its ${places} places: total ${change(total("base"), total("next"))}.` : "";
  }

  function describe(node) {
    const total = `Total ${change(node.base, node.next)}`;
    if (!node.category) return `${node.name}\n${total}.`;
    const inferred = node.name.endsWith("?") && node.category.id !== "sql" ? ", name inferred" : "";
    const name = `${node.name} (${node.category.label}${inferred})`;
    const side = onlySide(node);
    if (side) {
      const other = side === "base" ? "next" : "base";
      return `${name}, here only in ${nameOf(side)}\nTotal ${amount(node[side])}; own ${amount(node.selfBase + node.selfNext)}. ` +
        `In ${nameOf(other)}, what is below it takes ${amount(node[other])}.`;
    }
    const share = differential || tree.unit === "share" ? "" : `, ${flameAmount(node.next / tree.root.next, "share")} of all`;
    return `${name}\n${total}${share}; own ${change(node.selfBase, node.selfNext)}.`;
  }

  function read({ data: node }) {
    $("flame-readout").textContent = describe(node) + elsewhere(node) + (node.folded ? " Zoom here to unfold the callers." : "");
  }

  // matching lists the frames that Enter visits, the widest first. A category goes by its own time.
  function matching() {
    const width = ({ data: n }) => (query.category ? Math.max(n.selfBase, n.selfNext) : n.value);
    return top.descendants().filter((d) => query.matches(d.data) && width(d) > 0).sort((a, b) => width(b) - width(a));
  }

  function foundText() {
    if (!query) return differential ? "Each stack is as wide as its larger side. Colours are raw differences, not tested against noise." : "";
    const count = matching().length;
    const hint = query.hidesNames ? ` For functions, type "${query.text}" with the quotes.` : "";
    if (count === 0) return `No match.${hint}`;
    const place = visited < 0 ? "" : ` Frame ${visited + 1} of ${count}.`;
    const own = change(query.own(tree.root, "selfBase"), query.own(tree.root, "selfNext"));
    if (query.category) return `In ${query.category.label}: ${own}.${hint}${place}`;
    return `Matching functions: total ${change(query.total(tree.root, "base"), query.total(tree.root, "next"))}; own ${own}.${place}`;
  }

  function legendKey(tag, text, colour) {
    const key = Object.assign(document.createElement(tag), { className: "key", textContent: text });
    key.style.setProperty("--colour", colour);
    return key;
  }

  function differenceKeys() {
    const keys = [
      legendKey("span", "more in " + nameOf("next"), rgb(fills.more)),
      legendKey("span", "the same", rgb(fills.same)),
      legendKey("span", "less in " + nameOf("next"), rgb(fills.less)),
    ];
    const outline = (text, kind) => Object.assign(legendKey("span", text, "none"), { className: "key " + kind });
    const optional = [
      [outline("named in the report", "culprit"), blame],
      [outline("only in " + nameOf("next"), "new"), (node) => presence(node) === "next"],
      [outline("only in " + nameOf("base"), "gone"), (node) => presence(node) === "base"],
      [outline("an added or removed caller", "one-sided"), onlySide],
    ];
    const used = optional.filter(([, has]) => top.find((d) => has(d.data))).map(([key]) => key);
    return [...keys, ...used, outline("no match", "unmatched")];
  }

  function categoryKeys() {
    const time = new Map();
    top.each(({ data: n }) => n.category && time.set(n.category, (time.get(n.category) || 0) + n.selfNext));
    const main = [...time].filter(([, t]) => t >= LEAST_IN_LEGEND * tree.root.next).sort((a, b) => b[1] - a[1]);
    return main.map(([category]) => {
      const button = legendKey("button", category.label, category.colour);
      button.addEventListener("click", () => {
        search.value = query?.category === category ? "" : category.label;
        find();
      });
      return button;
    });
  }

  function showFound() {
    $("flame-found").textContent = foundText();
    for (const key of $("flame-legend").children) {
      if (key.matches("button")) key.ariaPressed = key.textContent === query?.category?.label;
      key.hidden = key.matches(".unmatched") && !query;
    }
  }

  // The library resets the frames' classes whenever it draws, so this follows each time.
  function moveTo(node) {
    cursor = node;
    d3.select(graph).selectAll("g")
      .classed("cursor", (d) => d === cursor)
      .classed("one-sided", (d) => Boolean(onlySide(d.data)))
      .classed("new", (d) => presence(d.data) === "next")
      .classed("gone", (d) => presence(d.data) === "base")
      .classed("culprit", (d) => blame(d.data) !== 0)
      .classed("unmatched", (d) => query !== null && !query.matches(d.data));
    read(cursor);
  }

  function find() {
    query = flameSearch(data, search.value);
    visited = -1;
    moveTo(cursor);
    showFound();
  }

  // visit zooms to the next match, or with a step of -1 to the one before.
  function visit(by) {
    const all = query ? matching() : [];
    if (all.length === 0) return;
    visited = (Math.max(visited + by, -1) + all.length) % all.length;
    chart.zoomTo(top); // the library does not bring back the callers of a frame that a zoom has hidden
    chart.zoomTo(all[visited]);
    showFound();
  }

  // unfold gives each caller in a folded row a row of its own, and zooms to the first.
  function unfold(node) {
    const place = visited;
    unfolded.add(node.id);
    draw();
    chart.zoomTo(top.find((d) => d.data.id === node.id));
    visited = place;
  }

  function resetZoom() {
    if (unfolded.size > 0) drawAfresh();
    else chart.zoomTo(top);
  }

  function chosen() {
    const next = data.profiles[nextSelect.value];
    const baseline = data.profiles.find((p) => p.name === next.base);
    return { next, baseline, base: baseSelect.value === ITS_BASELINE ? baseline : data.profiles[baseSelect.value] };
  }

  // culpritsOf are known only for a profile and its baseline, either way round.
  function culpritsOf({ base, next }) {
    const listed = (profile) => Object.entries(profile.culprits ?? {});
    if (base && next.base === base.name) return new Map(listed(next));
    return new Map(base?.base === next.name ? listed(base).map(([name, c]) => [name, { ...c, sign: -c.sign }]) : []);
  }

  function drawAfresh() {
    unfolded.clear();
    draw();
  }

  function draw() {
    profiles = chosen();
    differential = Boolean(profiles.base);
    culprits = culpritsOf(profiles);
    followsProfile.text = `its baseline (${profiles.baseline?.name ?? "none"})`;
    tree = flameTree(data, profiles.base, profiles.next, sqlBox.checked, unfolded);
    graph.replaceChildren();
    chart = d3.flamegraph()
      .width(graph.clientWidth).cellHeight(20).minFrameSize(1).inverted(true).resetHeightOnZoom(true).transitionDuration(0)
      .setColorMapper(fill)
      .setLabelHandler((d) => d.data.frames.map((frame) => frame.name).join(" › ") || d.data.name)
      .onHover(read)
      .setDetailsHandler((label) => label === null && read(cursor)) // the pointer has left
      .onClick((d) => {
        if (d.data.folded) return unfold(d.data);
        $("flame-reset").disabled = d === top && unfolded.size === 0;
        moveTo(d);
      });
    top = d3.select(graph).datum(tree.root).call(chart).datum();
    cursor = top;
    $("flame-reset").disabled = true;
    $("flame-legend").replaceChildren(...(differential ? differenceKeys() : categoryKeys()));
    find();
  }

  // Only frames that are drawn can be reached; zooming in reveals the rest.
  function step(key) {
    const drawn = d3.select(graph).selectAll("g").data();
    const row = drawn.filter((d) => d.depth === cursor.depth).sort((a, b) => a.x0 - b.x0);
    return {
      ArrowUp: cursor.parent,
      ArrowDown: drawn.filter((d) => d.parent === cursor).sort((a, b) => b.value - a.value)[0],
      ArrowLeft: row[row.indexOf(cursor) - 1],
      ArrowRight: row[row.indexOf(cursor) + 1],
    }[key];
  }

  graph.addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key.startsWith("Arrow")) {
      moveTo(step(event.key) || cursor);
      graph.querySelector(".cursor")?.scrollIntoView({ block: "nearest" });
    } else if (event.key === "Enter" || event.key === " ") chart.zoomTo(cursor);
    else if (event.key === "Escape") resetZoom();
    else return;
    event.preventDefault();
  });
  // Some keyboards need AltGr for a slash, and that counts as Alt and Control together.
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === search || event.metaKey || event.ctrlKey !== event.altKey) return;
    search.focus();
    event.preventDefault();
  });

  const indexOf = (name) => data.profiles.findIndex((p) => p.name === name);
  const start = $("flame").dataset;
  const followsProfile = new Option("", ITS_BASELINE);
  baseSelect.add(new Option(NOTHING));
  if (data.profiles.some((p) => p.base)) baseSelect.add(followsProfile);
  data.profiles.forEach((p, i) => {
    nextSelect.add(new Option(p.name, i));
    baseSelect.add(new Option(p.name, i));
  });
  nextSelect.value = Math.max(0, indexOf(start.new));
  baseSelect.value = start.differential === "true" && followsProfile.parentElement ? ITS_BASELINE : NOTHING;
  // Two variants' SQL differs, and would keep their C from being laid one over the other.
  const suitSQL = () => (sqlBox.checked = !chosen().base);
  suitSQL();
  for (const select of [nextSelect, baseSelect]) {
    select.addEventListener("change", () => {
      if (differential !== Boolean(chosen().base)) suitSQL();
      drawAfresh();
    });
  }
  sqlBox.addEventListener("change", drawAfresh);
  sqlBox.parentElement.hidden = !data.categories.some((c) => c.id === "sql");
  for (const select of [nextSelect, baseSelect]) select.parentElement.hidden = data.profiles.length === 1;
  search.addEventListener("input", find);
  search.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.isComposing) visit(event.shiftKey ? -1 : 1);
  });
  $("flame-reset").addEventListener("click", () => {
    resetZoom();
    graph.focus({ preventScroll: true }); // the button is now disabled, and would drop the focus
  });
  draw();
  addEventListener("resize", () => {
    if (chart.width() === graph.clientWidth) return;
    chart.width(graph.clientWidth);
    chart.update();
    moveTo(cursor);
  });
})();
