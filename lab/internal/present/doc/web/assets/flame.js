// The flame graph. d3-flame-graph lays it out and zooms; this file adds the
// colours, the search, the differential view and the keyboard.
(() => {
  "use strict";

  const $ = (id) => document.getElementById(id);
  const data = JSON.parse($("profiles").textContent);
  const [graph, nextSelect, baseSelect, search, sqlBox] = ["graph", "new", "base", "search", "sql"].map((id) => $("flame-" + id));
  const fills = { more: [240, 145, 74], less: [82, 159, 230], same: [214, 218, 224] };
  const rgb = (channels) => `rgb(${channels.map(Math.round)})`;

  let chart, tree, differential;
  let top, cursor; // the library's nodes, whose data are the tree's

  const amount = (v) => flameAmount(v, tree.unit);
  const signed = (v) => (v > 0 ? "+" : "") + amount(v);
  const term = () => search.value.trim().toLowerCase();
  const isCategory = () => term() !== "sql" && data.categories.some((c) => c.id === term());
  const matches = (node) =>
    node.category !== null && (isCategory() ? node.category.id === term() : node.name.toLowerCase().includes(term()));

  function fill({ data: node }) {
    if (term() && !matches(node)) return "color-mix(in srgb, var(--neutral-fill) 45%, #e4e7ec)";
    if (!differential) return node.category ? node.category.colour : rgb(fills.same);
    const change = (node.next - node.base) / (Math.max(node.next, node.base) || 1);
    const strength = Math.max(Math.abs(change), term() ? 0.25 : 0);
    return rgb(fills.same.map((c, i) => c + strength * (fills[change < 0 ? "less" : "more"][i] - c)));
  }

  function describe(node) {
    const inferred = node.name.endsWith("?") && node.category.id !== "sql" ? ", name inferred" : "";
    const name = node.category ? `${node.name} (${node.category.id}${inferred})` : node.name;
    if (differential) {
      const change = `${name}: from ${amount(node.base)} to ${amount(node.next)}, ${signed(node.next - node.base)}`;
      return node.category ? `${change}; ${signed(node.selfNext - node.selfBase)} in itself` : change;
    }
    if (!node.category) return `${name}: ${amount(node.next)}`;
    const share = tree.unit === "share" ? "" : `, ${flameAmount(node.next / tree.root.next, "share")} of all`;
    return `${name}: ${amount(node.next)}${share}; ${amount(node.selfNext)} in itself`;
  }

  // A category's time is its frames' own. A function's includes what it calls,
  // but only once where it recurses.
  function found(node, side, self) {
    const inside = node.children.reduce((sum, child) => sum + found(child, side, self), 0);
    if (!matches(node)) return inside;
    return isCategory() ? inside + node[self] : node[side];
  }

  function showFound() {
    let text = differential ? "Each stack is as wide as its larger side. Colours are raw differences, not tested against noise." : "";
    if (term()) {
      const [base, next] = [found(tree.root, "base", "selfBase"), found(tree.root, "next", "selfNext")];
      const what = isCategory() ? `Category ${term()}` : "Matching functions, with what they call";
      if (base + next === 0) text = "No match.";
      else text = differential ? `${what}: from ${amount(base)} to ${amount(next)}.` : `${what}: ${amount(next)}.`;
    }
    $("flame-found").textContent = text;
  }

  function showLegend() {
    const key = (tag, text, colour) => {
      const el = Object.assign(document.createElement(tag), { className: "key", textContent: text });
      el.style.setProperty("--colour", colour);
      return el;
    };
    if (differential) {
      const name = nextSelect.selectedOptions[0].text;
      $("flame-legend").replaceChildren(
        key("span", "more in " + name, rgb(fills.more)), key("span", "the same", rgb(fills.same)), key("span", "less in " + name, rgb(fills.less)));
      return;
    }
    const time = new Map();
    top.each(({ data: n }) => n.category && time.set(n.category, (time.get(n.category) || 0) + n.selfNext));
    const main = [...time].filter(([, t]) => t >= tree.root.next / 200).sort((a, b) => b[1] - a[1]);
    $("flame-legend").replaceChildren(...main.map(([category]) => {
      const button = key("button", category.id, category.colour);
      button.addEventListener("click", () => {
        search.value = term() === category.id ? "" : category.id;
        repaint();
      });
      return button;
    }));
  }

  function moveTo(node) {
    cursor = node;
    d3.select(graph).selectAll("g").classed("cursor", (d) => d === cursor);
    $("flame-readout").textContent = describe(cursor.data);
  }

  function repaint() {
    chart.update();
    moveTo(cursor);
    showFound();
  }

  function draw() {
    const base = data.profiles[baseSelect.value];
    differential = Boolean(base);
    tree = flameTree(data, base, data.profiles[nextSelect.value], sqlBox.checked);
    graph.replaceChildren();
    chart = d3.flamegraph()
      .width(graph.clientWidth).cellHeight(20).minFrameSize(1).inverted(true).resetHeightOnZoom(true).transitionDuration(0)
      .setColorMapper(fill)
      .setLabelHandler((d) => describe(d.data))
      .setDetailsHandler((text) => ($("flame-readout").textContent = text || describe(cursor.data)))
      .onClick((d) => {
        $("flame-reset").disabled = d === top;
        moveTo(d);
      });
    top = d3.select(graph).datum(tree.root).call(chart).datum();
    $("flame-reset").disabled = true;
    moveTo(top);
    showLegend();
    showFound();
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
    else if (event.key === "Escape") chart.zoomTo(top);
    else if (event.key === "/") search.focus();
    else return;
    event.preventDefault();
  });

  const indexOf = (name) => data.profiles.findIndex((p) => p.name === name);
  const start = $("flame").dataset;
  baseSelect.add(new Option("nothing", -1));
  data.profiles.forEach((p, i) => {
    nextSelect.add(new Option(p.name, i));
    baseSelect.add(new Option(p.name, i));
  });
  nextSelect.value = Math.max(0, indexOf(start.new));
  baseSelect.value = start.differential === "true" ? indexOf(start.base) : -1;
  // Two variants' SQL differs, and would keep their C from being laid one over the other.
  const suitSQL = () => (sqlBox.checked = baseSelect.value < 0);
  suitSQL();
  baseSelect.addEventListener("change", suitSQL);
  sqlBox.addEventListener("change", draw);
  sqlBox.parentElement.hidden = !data.categories.some((c) => c.id === "sql");
  for (const select of [nextSelect, baseSelect]) {
    select.parentElement.hidden = data.profiles.length === 1;
    select.addEventListener("change", draw);
  }
  search.addEventListener("input", repaint);
  $("flame-reset").addEventListener("click", () => {
    chart.zoomTo(top);
    graph.focus({ preventScroll: true }); // the button is now disabled, and would drop the focus
  });
  draw();
  addEventListener("resize", () => {
    if (chart.width() === graph.clientWidth) return;
    chart.width(graph.clientWidth);
    repaint();
  });
})();
