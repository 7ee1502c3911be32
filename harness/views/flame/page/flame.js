// Users' text reaches the page only through textContent and attributes, and never as markup.
const profiles = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const LEAST_PIXELS = 1;
const LEAST_PIXELS_FOR_TEXT = 20;
const LISTED_BREAKS = 12;
const HINT = "Callers are above their callees. Click to zoom in, and press Escape to zoom out.";

// `nodes` has each caller before its callees, so a node's descendants are those from `index` up to `end`.
let nodes = [];
let zoomed = null;
const nodeOfButton = new WeakMap();

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

function readNodes(profile, event) {
  const numbers = event.nodes.split(" ").map(Number);
  const label = { text: "all", module: "", kind: "heading" };
  const root = { label, index: 0, depth: 0, start: 0, weight: 0, below: 0, parent: null };
  const list = [root];
  const path = [root];
  for (let i = 0; i + 2 < numbers.length; i += 3) {
    while (path.length > numbers[i] + 1) path.pop().end = list.length;
    const parent = path.at(-1);
    const node = {
      label: profile.labels[numbers[i + 1]],
      index: list.length,
      depth: path.length,
      start: parent.start + parent.below,
      weight: numbers[i + 2],
      below: 0,
      parent,
    };
    parent.below += node.weight;
    list.push(node);
    path.push(node);
  }
  for (const node of path) node.end = list.length;
  root.weight = root.below;
  return list;
}

function share(weight) {
  return `${((100 * weight) / (nodes[0].weight || 1)).toFixed(1)}%`;
}

function describe(node) {
  const { text, module, kind } = node.label;
  const name = `${text}${kind === "inlined" ? " (inlined)" : ""}${module ? ` in ${module}` : ""}`;
  if (kind === "break") return `${share(node.weight)} broken: ${nameOfBreak(node)}`;
  return `${share(node.weight)}, ${share(node.weight - node.below)} by itself: ${name}`;
}

function nameOfBreak(node) {
  return node.depth === 1 ? node.label.text : `${node.parent.label.text} in ${node.label.text}`;
}

// A function keeps its colour wherever it appears.
function shade(text) {
  let hash = 0;
  for (const character of text) hash = (hash * 31 + character.codePointAt(0)) % 997;
  return hash / 997;
}

function box(node, pixelsPerWeight) {
  const isAncestor = node.depth < zoomed.depth;
  const weight = isAncestor ? zoomed.weight : node.weight;
  const hasRoom = weight * pixelsPerWeight >= LEAST_PIXELS_FOR_TEXT;
  const button = element("button", hasRoom ? node.label.text : "");
  button.className = node.label.kind;
  button.classList.toggle("ancestor", isAncestor);
  button.classList.toggle("match", Boolean(node.label.isMatch));
  button.title = describe(node);
  button.tabIndex = hasRoom ? 0 : -1;
  button.style.left = `${isAncestor ? 0 : (100 * (node.start - zoomed.start)) / zoomed.weight}%`;
  button.style.width = `${(100 * weight) / zoomed.weight}%`;
  button.style.setProperty("--depth", node.depth);
  button.style.setProperty("--shade", (node.label.shade ??= shade(node.label.text)));
  nodeOfButton.set(button, node);
  return button;
}

function draw() {
  const graph = byId("graph");
  const hadFocus = graph.contains(document.activeElement);
  const pixelsPerWeight = graph.clientWidth / zoomed.weight;
  const shown = [];
  for (let node = zoomed.parent; node; node = node.parent) shown.push(node);
  shown.reverse();
  for (let index = zoomed.index; index < zoomed.end; ) {
    const isWideEnough = nodes[index].weight * pixelsPerWeight >= LEAST_PIXELS;
    if (isWideEnough) shown.push(nodes[index]);
    index = isWideEnough ? index + 1 : nodes[index].end;
  }
  const boxes = document.createDocumentFragment();
  for (const node of shown) boxes.append(box(node, pixelsPerWeight));
  graph.replaceChildren(boxes);
  graph.style.height = `calc(${shown.reduce((most, node) => Math.max(most, node.depth), 0) + 1} * var(--row))`;
  if (hadFocus) graph.children[zoomed.depth]?.focus({ preventScroll: true });
  byId("reset").disabled = zoomed === nodes[0];
}

function zoomTo(node) {
  zoomed = node;
  draw();
}

// A sample counts once, however many of its frames match.
function search() {
  const wanted = byId("search").value.toLowerCase();
  for (const label of profiles[byId("profile").value].labels.filter(Boolean))
    label.isMatch = wanted !== "" && `${label.text}\n${label.module}`.toLowerCase().includes(wanted);
  let weight = 0;
  for (let index = 0; index < nodes.length; ) {
    const node = nodes[index];
    if (node.label.isMatch) weight += node.weight;
    index = node.label.isMatch ? node.end : index + 1;
  }
  byId("matches").textContent = wanted ? `${share(weight)} of all stacks match` : "";
  draw();
}

function listBreaks() {
  const breaks = nodes.filter((node) => node.depth === 2 && node.label.kind === "break");
  breaks.sort((one, other) => other.weight - one.weight);
  const items = breaks.slice(0, LISTED_BREAKS).map((node) => {
    const item = element("li", "");
    item.appendChild(element("button", `${share(node.weight)} ${nameOfBreak(node)}`)).onclick = () => zoomTo(node);
    return item;
  });
  if (breaks.length > LISTED_BREAKS) items.push(element("li", `and ${breaks.length - LISTED_BREAKS} more`));
  byId("breaks").replaceChildren(...(items.length ? items : [element("li", "Nowhere.")]));
}

function showEvent() {
  const profile = profiles[byId("profile").value];
  nodes = readNodes(profile, profile.events[byId("event").value]);
  zoomed = nodes[0];
  listBreaks();
  search();
}

function adviceItem(sentence) {
  const item = element("li", "");
  item.append(...sentence.split("`").map((part, index) => element(index % 2 ? "code" : "span", part)));
  return item;
}

function offer(id, names, chosen) {
  byId(id).replaceChildren(...names.map((name, index) => new Option(name, index, false, index === chosen)));
  byId(id).parentElement.hidden = names.length === 1;
}

function showProfile() {
  const { completeness, events } = profiles[byId("profile").value];
  const { input, unwinder, complete, samples, without_user_registers: skipped } = completeness;
  const advice = completeness.advice ?? [];
  document.title = `${input}: unwindiff flame graph`;
  byId("headline").textContent =
    `${input}: ${complete.toFixed(1)}% of ${samples} samples reach a verified root with ${unwinder}`;
  byId("advice").replaceChildren(...(advice.length ? advice : ["There is no advice."]).map(adviceItem));
  byId("notes").textContent =
    `Shares are weighted by period.${skipped ? ` ${skipped} more samples have no user stack, and are left out.` : ""}`;
  offer("event", events.map((event) => `${event.name} (${event.samples} samples)`), 0);
  showEvent();
}

function listen() {
  const graph = byId("graph");
  const showDetails = ({ target }) => {
    byId("details").textContent = nodeOfButton.has(target) ? target.title : HINT;
  };
  graph.onclick = ({ target }) => nodeOfButton.has(target) && zoomTo(nodeOfButton.get(target));
  graph.onmouseover = graph.onmouseleave = showDetails;
  graph.addEventListener("focusin", showDetails);
  byId("profile").onchange = showProfile;
  byId("event").onchange = showEvent;
  byId("search").oninput = search;
  byId("reset").onclick = () => zoomTo(nodes[0]);
  window.onresize = draw;
  document.onkeydown = (event) => {
    if (event.target === byId("search")) return;
    if (event.key === "Escape") zoomTo(nodes[0]);
    if (event.key === "/") {
      event.preventDefault();
      byId("search").focus();
    }
  };
}

// As in the terminal, the first input's most complete unwinder leads.
function start() {
  const entries = profiles.map((profile) => profile.completeness);
  const hasOneInput = entries.every((entry) => entry.input === entries[0].input);
  const best = entries.reduce((one, other) => (other.input === one.input && other.complete > one.complete ? other : one));
  const names = entries.map(
    (entry) => `${hasOneInput ? "" : `${entry.input}: `}${entry.unwinder} (${entry.complete.toFixed(1)}% complete)`,
  );
  offer("profile", names, entries.indexOf(best));
  byId("details").textContent = HINT;
  document.querySelector("main").hidden = false;
  listen();
  showProfile();
}

start();
