// The top of the page: what failed, each unwinder's own faults, and the matrix by fault kind.

const LISTED_FAILURES = 6;

const plainTable = (names, rows) =>
  element("table", { class: "plain" }, header(names),
    element("tbody", {}, rows.map((cells) => element("tr", {}, cells.map((cell) => element("td", {}, cell))))));

const filterLink = (filters, ...text) => element("a", { href: `#${new URLSearchParams(filters)}` }, text);

// One row for the builds of a function. A change from the baseline is shaped like a finding, with its run's names.
function failureRows(failures) {
  const same = (failure) => [failure.unwinder, failure.arch, failure.module, failure.symbol, failure.outcome, failure.cause].join("\n");
  return [...groupBy(failures, same).values()]
    .map((builds) => ({ ...builds[0], count: sum(builds, ({ count }) => count) }))
    .sort((left, right) => right.count - left.count)
    .map(({ unwinder, arch, count, outcome, cause, symbol, module, link }) => [
      chip("fails", unwinder ?? "CFI alone"), arch, number(count), cause ? `${outcome} (${cause})` : outcome,
      [symbol ? filterLink(link, symbol) : "no verdict any more", " ", quiet(module)]]);
}

function showFailures(results) {
  const failing = results.findings.filter((finding) => finding.fails);
  const broken = results.baseline?.broken ?? [];
  const rows = failureRows([
    ...failing.map((finding) => ({ ...finding, unwinder: finding.run.unwinder, arch: finding.run.arch, link: { fails: "on", finding: finding.key } })),
    ...broken.map((change) => ({ ...change, link: { search: change.id, arch: change.arch, ...(change.unwinder && { unwinder: change.unwinder }) } }))]);
  const expected = results.findings.filter((finding) => finding.expected).length;
  const refuted = sum(results.files ?? [], (file) => file.findings.filter((finding) => finding.fails).length);
  const samples = (items) => counted(sum(items, ({ count }) => count), "sample");
  byId("failures").replaceChildren(element("div", {},
    element("h2", {}, results.passed ? "Nothing failed" : "What failed"),
    element("p", {},
      failing.length > 0 && [filterLink({ fails: "on" }, counted(failing.length, "failing finding")), `, on ${samples(failing)}. `],
      broken.length > 0 && `Broken or worse since the baseline: ${samples(broken)}. `,
      refuted > 0 && `${counted(refuted, "failing finding")} in the audited files below. `,
      rows.length > LISTED_FAILURES && "These are the largest. ",
      expected > 0 && quiet(`Expectations cover ${counted(expected, "finding")}.`)),
    rows.length > 0 && plainTable(["Unwinder", "Architecture", "Samples", "Outcome", "Function"], rows.slice(0, LISTED_FAILURES))));
}

// What a cell can show. Only the first tells unwinders apart: the share counts wrong CFI and short dumps too.
const MEASURES = {
  own: (runs) => number(sum(runs, (run) => run.ownFaults)),
  share: (runs) => percent(sum(runs, (run) => run.correct), sum(runs, (run) => run.judged)),
};

function matrixCell(runs, filters, measure, showsJudged) {
  if (!runs.length) return element("td");
  const state = worst(runs.map((run) => run.state));
  const judged = sum(runs, (run) => run.judged);
  const outcomes = distinct(runs.flatMap((run) => Object.keys(run.outcomes ?? {})))
    .map((outcome) => `${number(sum(runs, (run) => run.outcomes?.[outcome]))} ${outcome}`);
  const words = [Object.values(filters).join(" "), STATES[state].words, ...outcomes, causeCounts(runs), ...distinct(runs.flatMap((run) => run.unsupported ?? []))];
  const narrowed = measure === "own" && sum(runs, (run) => run.ownFaults) ? { ...filters, own: "on" } : filters;
  const click = () => {
    setFilters(button.getAttribute("aria-pressed") === "true" ? {} : narrowed);
    byId("findings").focus();
  };
  const button = element("button", { type: "button", class: state, title: words.filter(Boolean).join("\n"), click },
    `${STATES[state].sign} ${judged ? MEASURES[measure](runs) : runs.some((run) => run.unsupported) ? "n/a" : "none"}`,
    showsJudged && judged > 0 && element("small", {}, ` of ${number(judged)}`));
  button.filters = filters;
  return element("td", {}, button);
}

function causeCounts(runs) {
  const byCause = groupBy(runs.flatMap((run) => run.findings), (finding) => finding.cause);
  return [...byCause].map(([cause, findings]) => `${number(sum(findings, ({ count }) => count))} ${cause}`).join(", ");
}

function byUnwinder(runs, key) {
  const rows = groupBy(runs, key);
  return distinct(rows.keys()).map((name) => rows.get(name));
}

function unwinderHeading(runs) {
  const versions = distinct(runs.filter((run) => run.judged).map((run) => run.unwinder_version).filter(Boolean)).join(", ");
  return element("th", { scope: "row" }, runs[0].unwinder, " ", quiet(versions, runs[0].reference === "gdb" && " (against GDB)"));
}

function showOwnFaults(results) {
  const architectures = distinct(results.runs.map((run) => run.arch));
  const rows = byUnwinder(results.runs, (run) => `${run.unwinder}\n${run.reference}`).map((runs) => {
    const { unwinder } = runs[0];
    return element("tr", {}, unwinderHeading(runs),
      architectures.length > 1 && matrixCell(runs, { unwinder }, "own", true),
      architectures.map((arch) => matrixCell(runs.filter((run) => run.arch === arch), { arch, unwinder }, "own", true)));
  });
  byId("own-faults").replaceChildren(header(["Unwinder", ...(architectures.length > 1 ? ["All"] : []), ...architectures]), element("tbody", {}, rows));
  for (const legend of document.querySelectorAll(".signs"))
    legend.replaceChildren(...Object.entries(STATES).map(([state, { words }]) => chip(state, words)));
  navigateCells(byId("own-faults"));
}

function showMatrix(results) {
  const allKinds = distinct(results.runs.map((run) => run.kind));
  const kinds = allKinds.length > 1 || allKinds[0] !== NO_KIND ? allKinds : [];
  const measure = byId("measure").value;
  const bodies = distinct(results.runs.map((run) => run.arch)).map((arch) => {
    const rows = byUnwinder(results.runs.filter((run) => run.arch === arch), (run) => [run.unwinder, run.unwinder_version, run.reference].join("\n"));
    return element("tbody", {}, rows.map((runs, index) => {
      const { unwinder } = runs[0];
      const failed = sum(runs, (run) => run.judged - run.correct);
      return element("tr", {},
        index === 0 && element("th", { scope: "rowgroup", rowspan: rows.length }, arch),
        unwinderHeading(runs),
        matrixCell(runs, { arch, unwinder }, measure),
        kinds.map((kind) => matrixCell(runs.filter((run) => run.kind === kind), { arch, unwinder, kind }, measure)),
        [failed, sum(runs, (run) => run.samples - run.judged)].map((count) => element("td", { class: "figure" }, number(count))),
        !kinds.length && element("td", { class: "causes quiet" }, causeCounts(runs)));
    }));
  });
  byId("matrix").replaceChildren(header(["Architecture", "Unwinder", "All", ...kinds, "Incorrect", "Not judged", ...(kinds.length ? [] : ["Causes"])]), ...bodies);
  navigateCells(byId("matrix"));
  byId("measure").onchange = () => {
    showMatrix(results);
    markChosenCells();
    fitTables();
  };
}

function markChosenCells() {
  const filters = readFilters();
  for (const button of document.querySelectorAll(".matrix button"))
    button.setAttribute("aria-pressed", ["arch", "unwinder", "kind"].every((key) => button.filters[key] === filters[key]));
}

// A header sticks to the window only outside a scrolling box, so a table gets one only if it is too wide.
function fitTables() {
  for (const table of document.querySelectorAll(".matrix"))
    table.parentElement.classList.toggle("boxed", table.offsetWidth > table.parentElement.offsetWidth);
}

// A table is one stop for Tab, and the arrow keys move within it.
function navigateCells(table) {
  const rows = [...table.querySelectorAll("tbody tr")].map((row) => [...row.querySelectorAll("td")].map((cell) => cell.querySelector("button")));
  const buttons = rows.flat().filter(Boolean);
  const enter = (current) => buttons.forEach((button) => (button.tabIndex = button === current ? 0 : -1));
  const moves = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
  enter(buttons[0]);
  for (const button of buttons) button.onfocus = () => enter(button);
  table.onkeydown = (event) => {
    if (!moves[event.key] || event.altKey) return;
    let row = rows.findIndex((cells) => cells.includes(event.target));
    let column = rows[row].indexOf(event.target);
    do [row, column] = [row + moves[event.key][0], column + moves[event.key][1]];
    while (rows[row]?.[column] === null);
    rows[row]?.[column]?.focus();
    event.preventDefault();
  };
}
