// The page as a whole: the matrix, the filters and the list of functions.

const PAGE_SIZE = 100;
const byId = (id) => document.getElementById(id);
const form = byId("filters");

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
  return sentences.length > 0 && element("details", { class: `notice ${state}`, open: state === "fails" ? "" : undefined },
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

function matrixCell(runs, filters) {
  if (!runs.length) return element("td");
  const state = worst(runs.map((run) => run.state));
  const judged = sum(runs, (run) => run.judged);
  const correct = sum(runs, (run) => run.correct);
  const outcomes = distinct(runs.flatMap((run) => Object.keys(run.outcomes ?? {})))
    .map((outcome) => `${number(sum(runs, (run) => run.outcomes?.[outcome]))} ${outcome}`);
  const words = [Object.values(filters).join(" "), STATES[state].words, ...outcomes, ...distinct(runs.flatMap((run) => run.unsupported ?? []))];
  const click = () => {
    setFilters(button.getAttribute("aria-pressed") === "true" ? {} : filters);
    byId("findings").focus();
  };
  const button = element("button", { type: "button", class: state, title: words.join("\n"), click },
    `${STATES[state].sign} ${judged ? percent(correct, judged) : runs.some((run) => run.unsupported) ? "unsupported" : "none"}`);
  button.filters = filters;
  return element("td", {}, button);
}

function causeCounts(runs) {
  const byCause = groupBy(runs.flatMap((run) => run.findings), (finding) => finding.cause);
  return [...byCause].map(([cause, findings]) => `${number(sum(findings, ({ count }) => count))} ${cause}`).join(", ");
}

function showMatrix(results) {
  const allKinds = distinct(results.runs.map((run) => run.kind));
  const kinds = allKinds.length > 1 || allKinds[0] !== NO_KIND ? allKinds : [];
  const bodies = distinct(results.runs.map((run) => run.arch)).map((arch) => {
    const rows = groupBy(results.runs.filter((run) => run.arch === arch), (run) => [run.unwinder, run.unwinder_version, run.reference].join("\n"));
    return element("tbody", {}, distinct(rows.keys()).map((key, index) => {
      const runs = rows.get(key);
      const { unwinder, unwinder_version: version, reference } = runs[0];
      const failed = sum(runs, (run) => run.judged - run.correct);
      return element("tr", {},
        index === 0 && element("th", { scope: "rowgroup", rowspan: rows.size }, arch),
        element("th", { scope: "row" }, unwinder, " ", quiet(version, reference === "gdb" && " (agrees with GDB)")),
        matrixCell(runs, { arch, unwinder }),
        kinds.map((kind) => matrixCell(runs.filter((run) => run.kind === kind), { arch, unwinder, kind })),
        [failed, sum(runs, (run) => run.samples - run.judged)].map((count) => element("td", { class: "figure" }, number(count))),
        !kinds.length && element("td", { class: "causes quiet" }, causeCounts(runs)));
    }));
  });
  byId("matrix").replaceChildren(header(["Architecture", "Unwinder", "All", ...kinds, "Incorrect", "Not judged", ...(kinds.length ? [] : ["Causes"])]), ...bodies);
  byId("matrix-legend").replaceChildren(...Object.entries(STATES).map(([state, { words }]) => chip(state, words)));
}

function section(heading, names, rows) {
  return rows.length > 0 && element("section", {}, element("h2", {}, heading), element("div", { class: "scroll" },
    element("table", { class: "plain" }, header(names),
      element("tbody", {}, rows.map((cells) => element("tr", {}, cells.map((cell) => element("td", {}, cell))))))));
}

function changes(heading, entries, areLinked) {
  const link = ({ id, arch, unwinder, symbol }) =>
    element("a", { href: `#${new URLSearchParams({ search: id ?? "", arch, unwinder })}` }, symbol ?? "?");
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
    section("Instructions that never ran", ["Function", "Module", "Instructions"],
      (results.cfi ?? []).flatMap((entry) => entry.never_ran ?? []).filter((entry) => entry.instructions?.length).map((entry) =>
        [entry.symbol, entry.module, element("pre", {}, entry.instructions.map(({ offset, text }) => `${offset}  ${text}\n`))]))));
}

function fillChoices(results) {
  const runs = [...results.runs, ...results.findings.map((finding) => finding.run)];
  for (const [name, items] of Object.entries({ unwinder: runs, arch: runs, kind: runs, outcome: results.findings, cause: results.findings }))
    form.elements[name].append(element("option", { value: "" }, "all"),
      ...distinct(items.map((item) => item[name])).map((value) => element("option", { value }, value)));
}

const readFilters = () => Object.fromEntries([...new FormData(form)].filter(([, value]) => value));

function setFilters(filters) {
  for (const control of form.querySelectorAll("[name]")) {
    if (control.type === "checkbox") control.checked = Boolean(filters[control.name]);
    else control.value = filters[control.name] ?? "";
  }
  form.dispatchEvent(new Event("input"));
}

function showPlaces(results) {
  const filters = readFilters();
  const selected = select(results.places, filters);
  const list = byId("places");
  const extend = () => {
    const entries = selected.slice(list.children.length, list.children.length + PAGE_SIZE).map(placeEntry);
    list.append(...entries);
    byId("more").hidden = list.children.length === selected.length;
    byId("more").textContent = `Show more (${number(selected.length - list.children.length)} left)`;
    return entries[0];
  };
  list.replaceChildren();
  const first = extend();
  if (selected.length === 1) first.open = true;
  byId("more").onclick = () => extend().firstChild.focus();
  byId("count").textContent = selected.length
    ? `${counted(sum(selected, ({ findings }) => findings.length), "finding")} in ${counted(selected.length, "function")}`
    : results.places.length ? "No finding matches the filters." : "There are no findings.";
  for (const button of byId("matrix").querySelectorAll("button"))
    button.setAttribute("aria-pressed", ["arch", "unwinder", "kind"].every((key) => button.filters[key] === filters[key]));
  // The address keeps the filters, so that a view can be sent to someone.
  history.replaceState(null, "", `#${new URLSearchParams(filters)}`);
}

// The matrix is one stop for Tab, and the arrow keys move within it.
function navigateMatrix() {
  const rows = [...byId("matrix").querySelectorAll("tbody tr")].map((row) => [...row.querySelectorAll("td")].map((cell) => cell.querySelector("button")));
  const buttons = rows.flat().filter(Boolean);
  const enter = (current) => buttons.forEach((button) => (button.tabIndex = button === current ? 0 : -1));
  const moves = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
  enter(buttons[0]);
  byId("matrix").addEventListener("focusin", (event) => enter(event.target));
  byId("matrix").addEventListener("keydown", (event) => {
    if (!moves[event.key] || event.altKey) return;
    let row = rows.findIndex((cells) => cells.includes(event.target));
    let column = rows[row].indexOf(event.target);
    do [row, column] = [row + moves[event.key][0], column + moves[event.key][1]];
    while (rows[row]?.[column] === null);
    rows[row]?.[column]?.focus();
    event.preventDefault();
  });
}

function listen(results) {
  const followAddress = () => setFilters(Object.fromEntries(new URLSearchParams(location.hash.slice(1))));
  const instead = (action) => (event) => {
    event.preventDefault();
    action();
  };
  let shown;
  // Leaving the search box is a change too, and must not close what was just opened.
  const refresh = () => {
    const wanted = JSON.stringify(readFilters());
    if (wanted !== shown) showPlaces(results);
    shown = wanted;
  };
  form.addEventListener("input", refresh);
  form.addEventListener("change", refresh);
  form.addEventListener("submit", instead(() => byId("places").querySelector("summary")?.focus()));
  form.addEventListener("reset", instead(() => setFilters({})));
  byId("skip").addEventListener("click", instead(() => byId("findings").focus()));
  addEventListener("hashchange", () => {
    followAddress();
    byId("findings").focus();
  });
  addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== form.elements.search) instead(() => form.elements.search.focus())(event);
  });
  followAddress();
}

applyTheme();
byId("theme").addEventListener("change", applyTheme);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", applyTheme);
byId("fallback").hidden = true;
try {
  const results = prepare(await unpack(byId("data").textContent));
  [showHeader, showNotices, showMatrix, showSections, fillChoices, navigateMatrix, listen].forEach((step) => step(results));
  document.querySelector("main").hidden = false;
} catch (error) {
  byId("loading").textContent = `The full report cannot be shown (${error}). This is its summary.`;
  byId("loading").setAttribute("role", "alert");
  byId("fallback").hidden = false;
  throw error;
}
