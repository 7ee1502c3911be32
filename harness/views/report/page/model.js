// The results, arranged for the page. harness/views/report/places.h describes what is added to them.

const FAILURES = ["short", "wrong-frame", "wrong-register", "extra", "crash", "timeout"];
const UNWINDER_CAUSES = ["unwinder", "guess", "unknown"];
const YES = ["true", "yes", "on"];
const NO_KIND = "(none)";

// Worst first. Each has a sign, so that nothing depends on colour.
const STATES = {
  fails: { sign: "✗", words: "fails the check" },
  excused: { sign: "!", words: "the unwinder's fault or unknown, but does not fail the check" },
  other: { sign: "○", words: "not the unwinder's fault" },
  right: { sign: "✓", words: "all correct" },
  none: { sign: "–", words: "nothing judged" },
};

const rank = (state) => Object.keys(STATES).indexOf(state);
const worst = (states) => states.reduce((left, right) => (rank(right) < rank(left) ? right : left), "none");
const sum = (items, value) => items.reduce((total, item) => total + (value(item) ?? 0), 0);
const distinct = (values) => [...new Set(values)].sort();
const number = (value) => (value ?? 0).toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const hex = (value) => `0x${value.toString(16)}`;
// Rounded down, so that 100% means all.
const percent = (part, whole) => (part === whole ? "100%" : `${(Math.floor((1000 * part) / whole) / 10).toFixed(1)}%`);

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(key(item))) groups.set(key(item), []);
    groups.get(key(item)).push(item);
  }
  return groups;
}

async function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

function prepareRun(run) {
  run.kind ??= NO_KIND;
  run.target ??= run.input;
  run.findings ??= [];
  run.correct = run.outcomes?.correct ?? 0;
  run.judged = run.correct + sum(FAILURES, (outcome) => run.outcomes?.[outcome]);
  for (const finding of run.findings) {
    finding.run = run;
    finding.addresses ??= [];
    finding.state = finding.fails ? "fails" : UNWINDER_CAUSES.includes(finding.cause) ? "excused" : "other";
  }
  run.ownFaults = sum(run.findings.filter(({ cause }) => UNWINDER_CAUSES.includes(cause)), ({ count }) => count);
  const own = run.passed === false ? "fails" : !run.judged ? "none" : run.correct < run.judged ? "other" : "right";
  run.state = worst([own, ...run.findings.map((finding) => finding.state)]);
}

// Counts are left out: GDB is asked about fewer samples than the others are.
function behaviour(place, run) {
  const own = place.findings.filter((finding) => finding.run === run);
  const marks = own.flatMap((finding) => [
    finding.outcome,
    ...finding.addresses.map((address) => `${address.offset} ${finding.outcome}`),
  ]);
  return distinct(marks).join();
}

function preparePlace(place) {
  const [first] = place.findings;
  place.findings.sort((left, right) => rank(left.state) - rank(right.state) || right.count - left.count);
  place.symbol = first.symbol ?? "?";
  place.module = first.module ?? "";
  // The suite's programs TARGET.VARIANT are builds of one source.
  place.identity = `${place.module === first.run.labels?.target ? place.module.split(".")[0] : place.module}\n${place.symbol}`;
  place.arch = first.run.arch;
  place.target = place.runs[0].title ?? place.runs[0].target;
  place.differs = distinct(place.runs.filter((run) => run.judged).map((run) => behaviour(place, run))).length > 1;
  for (const finding of place.findings) finding.words = wordsOf(finding, place);
}

// What the search looks through. The suite's paths are left out, since they say where it ran and no more.
function wordsOf(finding, place) {
  const { run } = finding;
  return [place.symbol, place.module, place.target, suiteOperands(run) ?? run.input, run.unwinder, run.arch, run.kind,
    finding.outcome, finding.cause, finding.expected, finding.registers, finding.circumstances, finding.example?.row]
    .flat(2).join("\n").toLowerCase();
}

// A value such as "O2" speaks for itself, and "true" or "8" does not.
function describeLabel(name, value) {
  if (value === undefined) return [];
  if (YES.includes(value)) return name;
  return /^(false|no|off|\d+)$/.test(value) ? `${name}=${value}` : value;
}

// One ID stands for a function's findings in every build and unwinder, so the later ones get a number.
function giveKeys(findings) {
  for (const [id, same] of groupBy(findings, (finding) => finding.id))
    same.forEach((finding, index) => (finding.key = index ? `${id}.${index + 1}` : id));
}

// Where one target was built in several ways, a run's title adds the labels that tell those apart.
function giveTitles(runs) {
  for (const builds of groupBy(runs, (run) => `${run.arch} ${run.target}`).values()) {
    const keys = [...new Set(builds.flatMap((run) => Object.keys(run.labels ?? {})))];
    const varying = keys.filter((key) => distinct(builds.map((run) => run.labels?.[key])).length > 1);
    const isAmbiguous = !varying.length && distinct(builds.map((run) => run.input)).length > 1;
    for (const run of builds)
      run.title = isAmbiguous ? suiteOperands(run)?.join(" ") ?? run.input : [run.target, ...varying.flatMap((key) => describeLabel(key, run.labels?.[key]))].join(" ");
  }
}

function prepare(results) {
  // The judge's own walk of the CFI has findings like an unwinder's.
  const walks = (results.cfi ?? []).map((entry) => ({ ...entry, unwinder: "CFI alone" }));
  const holders = [...results.runs, ...walks];
  holders.forEach(prepareRun);
  giveTitles(results.runs);
  for (const place of results.places) {
    place.runs = results.groups[place.group].map((index) => holders[index]);
    place.lines = results.listings[place.listing];
    place.findings = [];
  }
  results.findings = holders.flatMap((run) => run.findings);
  giveKeys(results.findings);
  for (const finding of results.findings) results.places[finding.place].findings.push(finding);
  results.places.forEach(preparePlace);
  return results;
}

// The places that have a finding which passes the filters, each with those findings; worst first.
function select(places, filters) {
  const words = [...(filters.search ?? "").toLowerCase().matchAll(/"([^"]+)"?|[^\s"]+/g)].map(([word, phrase]) => phrase ?? word);
  const passes = (finding) =>
    ["unwinder", "arch", "kind"].every((key) => !filters[key] || finding.run[key] === filters[key]) &&
    ["outcome", "cause"].every((key) => !filters[key] || finding[key] === filters[key]) &&
    (!filters.fails || finding.fails) &&
    (!filters.own || UNWINDER_CAUSES.includes(finding.cause)) &&
    words.every((word) => finding.words.includes(word) || finding.id?.startsWith(word));
  return places
    .filter((place) => !filters.differ || place.differs)
    .map((place) => ({ place, findings: place.findings.filter(passes) }))
    .filter(({ findings }) => findings.length)
    .sort(({ findings: [left] }, { findings: [right] }) => rank(left.state) - rank(right.state) || right.count - left.count);
}

// Users' text only ever becomes text nodes and attribute values.
function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== undefined) node.setAttribute(name, value);
  }
  for (const child of children.flat(2)) if (child !== null && child !== undefined && child !== false) node.append(child);
  return node;
}

const byId = (id) => document.getElementById(id);
const quiet = (...children) => element("span", { class: "quiet" }, children);
const chip = (state, text) =>
  element("span", { class: `chip ${state}`, title: STATES[state].words }, `${STATES[state].sign} ${text}`);
const header = (names) => element("thead", {}, element("tr", {}, names.map((name) => element("th", { scope: "col" }, name))));

