// The page as a whole: the header, the sections, the filters and the list of functions.

const PAGE_SIZE = 100;
const OPEN_WARNINGS = 2;

function applyTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  document.documentElement.dataset.theme = byId("theme").value || system;
}

function showHeader(results) {
  const state = results.passed ? "right" : "fails";
  const verdict = results.passed ? "passed" : "failed";
  document.title = `unwindiff: ${verdict}`;
  byId("verdict").replaceChildren(element("span", { class: `chip ${state}` }, `${STATES[state].sign} ${verdict}`));
  byId("totals").textContent = [
    counted(distinct(results.runs.map((run) => run.input)).length, "input"),
    counted(results.runs.length, "run"),
    counted(sum(results.runs, (run) => run.judged), "verdict"),
    counted(results.findings.length, "finding"),
  ].join(" · ");
}

function notice(state, noun, sentences) {
  return sentences.length > 0 && element("details", { class: `notice ${state}`, open: state === "fails" || sentences.length <= OPEN_WARNINGS ? "" : undefined },
    element("summary", {}, counted(sentences.length, noun)), element("ul", {}, sentences.map((text) => element("li", {}, text))));
}

function showNotices(results) {
  const unexplained = results.runs
    .filter((run) => run.passed === false && !run.findings.some((finding) => finding.fails))
    .map((run) => `${run.unwinder} fails on ${run.target} (${run.arch})${run.judged ? "" : `: ${run.unsupported ?? "no sample was judged"}`}`);
  byId("notices").replaceChildren(element("div", {},
    notice("fails", "problem", [...(results.problems ?? []), ...unexplained]),
    notice("excused", "warning", results.warnings ?? [])));
}

function section(heading, names, rows) {
  return rows.length > 0 && element("section", {}, element("h2", {}, heading), element("div", { class: "scroll" }, plainTable(names, rows)));
}

function changes(heading, entries, areLinked) {
  const link = ({ id, arch, unwinder, symbol }) => filterLink({ search: id ?? "", arch, unwinder: unwinder ?? "" }, symbol ?? "?");
  return section(heading, ["Samples", "Unwinder", "Architecture", "Outcome", "Cause", "Function", "Module", "Input"],
    (entries ?? []).map((entry) => [number(entry.count), entry.unwinder, entry.arch, entry.outcome, entry.cause,
      areLinked ? link(entry) : entry.symbol, entry.module, entry.input]));
}

function showSections(results) {
  const lines = (texts) => texts.map((text) => element("div", {}, text));
  byId("sections").replaceChildren(element("div", {},
    results.baseline && !results.baseline.broken?.length && element("h2", {}, "No sample is newly broken"),
    changes("Newly broken", results.baseline?.broken?.filter((entry) => entry.change !== "worse"), true),
    changes("Worse", results.baseline?.worse, true),
    changes("Better, but not correct", results.baseline?.better, true),
    changes("Newly fixed", results.baseline?.fixed, false),
    changes("Still failing", results.baseline?.still_failing, true),
    section("Stacks that reach a root", ["Input", "Unwinder", "Share", "The rest", "What to do"],
      (results.completeness ?? []).map((entry) => [entry.input, entry.unwinder, percent(entry.complete, 100),
        lines((entry.causes ?? []).map(({ cause, share }) => `${percent(share, 100)} ${cause}`)), lines(entry.advice ?? [])])),
    section("Instructions that never ran", ["Function", "Module", "Instructions", "Proved by the audit"],
      (results.cfi ?? []).flatMap((entry) => entry.never_ran ?? []).filter((entry) => entry.instructions?.length).map((entry) =>
        [entry.symbol, entry.module, number(entry.instructions.length), entry.audit && number(entry.audit.proved)]))));
}

function fillChoices(results) {
  const runs = [...results.runs, ...results.findings.map((finding) => finding.run)];
  for (const [name, items] of Object.entries({ unwinder: runs, arch: runs, kind: runs, outcome: results.findings, cause: results.findings }))
    form.elements[name].append(element("option", { value: "" }, "all"),
      ...distinct(items.map((item) => item[name])).map((value) => element("option", { value }, value)));
}

function describeSelection(selected) {
  const functions = distinct(selected.map(({ place }) => place.identity)).length;
  const findings = counted(sum(selected, (entry) => entry.findings.length), "finding");
  return `${findings} in ${counted(functions, "function")}${selected.length > functions ? `, listed by build: ${number(selected.length)} in all` : ""}`;
}

// Returns the entry of `wanted`, a finding to open, if it is given and its function is listed.
function showPlaces(results, wanted) {
  const selected = select(results.places, readFilters());
  const position = selected.findIndex(({ place }) => place.findings.includes(wanted));
  const list = byId("places");
  const extend = () => {
    const entries = selected.slice(list.children.length, list.children.length + PAGE_SIZE).map((entry) => placeEntry(entry, wanted));
    list.append(...entries);
    byId("more").hidden = list.children.length === selected.length;
    byId("more").textContent = `Show more (${number(selected.length - list.children.length)} left)`;
    return entries[0];
  };
  list.replaceChildren();
  do extend();
  while (list.children.length <= position);
  list.children[selected.length === 1 ? 0 : position]?.expand();
  byId("more").onclick = () => extend().firstChild.focus();
  byId("count").textContent = selected.length ? describeSelection(selected)
    : results.places.length ? "No finding matches the filters." : "There are no findings.";
  markChosenCells();
  return list.children[position];
}

function followAddress(results) {
  const { filters, finding, ignored } = readAddress(results);
  fillFilters(filters);
  const entry = showPlaces(results, finding);
  showIgnored(finding && !entry ? [...ignored, `the filters hide finding ${finding.key}`] : ignored);
  const target = entry && !ignored.length ? entry.firstChild : location.hash.length > 1 && byId("findings");
  if (!target) return;
  target.focus({ preventScroll: true });
  target.scrollIntoView();
}

function listen(results) {
  const instead = (action) => (event) => {
    event.preventDefault();
    action();
  };
  let shown;
  // Leaving the search box is a change too, and must not close what was just opened.
  const refresh = (event) => {
    const wanted = JSON.stringify(readFilters());
    if (wanted === shown) return;
    shown = wanted;
    showPlaces(results);
    writeAddress(undefined, event.target === form.elements.search);
  };
  const follow = () => {
    followAddress(results);
    shown = JSON.stringify(readFilters());
  };
  form.addEventListener("input", refresh);
  form.addEventListener("change", refresh);
  form.addEventListener("submit", instead(() => byId("places").querySelector("summary")?.focus()));
  form.addEventListener("reset", instead(() => setFilters({})));
  byId("skip").addEventListener("click", instead(() => byId("findings").focus()));
  addEventListener("hashchange", follow);
  addEventListener("resize", fitTables);
  addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== form.elements.search) instead(() => form.elements.search.focus())(event);
  });
  fitTables();
  follow();
}

applyTheme();
byId("theme").addEventListener("change", applyTheme);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", applyTheme);
byId("fallback").hidden = true;
try {
  const results = prepare(await unpack(byId("data").textContent));
  [showHeader, showNotices, showFailures, showGroups, showOwnFaults, showMatrix, showSections, showAudits, fillChoices].forEach((step) => step(results));
  document.querySelector("main").hidden = false;
  listen(results);
} catch (error) {
  byId("loading").textContent = `The full report cannot be shown (${error}). This is its summary.`;
  byId("loading").setAttribute("role", "alert");
  byId("fallback").hidden = false;
  throw error;
}
