// The probable bugs, which lead the page. A group's findings are listed when it is opened.

const GROUP_LISTED_FINDINGS = 50;

function groupFindings(group) {
  const link = ({ id, arch, unwinder, symbol }) =>
    element("a", { href: `#${new URLSearchParams({ search: id, arch, unwinder })}` }, symbol);
  const rest = group.findings.length - GROUP_LISTED_FINDINGS;
  return element("div", { class: "scroll" },
    element("table", { class: "plain" }, header(["Samples", "Function", "Architecture", "Outcome", "Input"]),
      element("tbody", {}, group.findings.slice(0, GROUP_LISTED_FINDINGS).map((finding) => element("tr", {},
        [number(finding.count), link(finding), finding.arch, finding.outcome, finding.input].map((cell) => element("td", {}, cell)))))),
    rest > 0 && element("p", { class: "quiet" }, `And ${number(rest)} more.`));
}

function groupDetails(results, group) {
  const { sample, input, symbol, depth, command } = group.example;
  const finding = results.findings.find(({ run, id }) => run.input === input && run.unwinder === group.unwinder &&
    group.findings.some((member) => member.id === id && member.input === input && member.symbol === symbol));
  const places = group.failed_places + group.passed_places;
  return element("div", {},
    group.expected && element("p", {}, `Expected: ${group.expected}`),
    places > 0 && element("p", {}, `Such a step fails at ${number(group.failed_places)} of ${counted(places, "place")}.`),
    element("p", {}, `Smallest example: sample ${sample} of ${input}, in ${symbol}${depth ? `, ${counted(depth, "frame")} deep` : ""}.`),
    finding && commandBox({ ...finding, first_sample: sample, command }),
    groupFindings(group));
}

function groupEntry(results, group) {
  const functions = distinct(group.findings.map((finding) => finding.symbol)).length;
  const toggle = () => entry.children.length > 1 || entry.append(groupDetails(results, group));
  const entry = element("details", { class: "group", toggle },
    element("summary", {}, chip(group.fails ? "fails" : "excused", counted(group.count, "sample")), " ", group.sentence, " ",
      quiet(counted(functions, "function"))));
  return entry;
}

function showGroups(results) {
  if (!results.bugs?.length) return;
  const failing = results.bugs.filter((group) => group.fails);
  const others = results.bugs.filter((group) => !group.fails);
  document.getElementById("failures").before(element("section", { id: "groups" },
    element("h2", {}, "Probable bugs"),
    failing.map((group) => groupEntry(results, group)),
    others.length > 0 && element("details", { class: "notice excused" },
      element("summary", {}, `${counted(others.length, "group")} that ${others.length === 1 ? "does" : "do"} not fail the check`),
      others.map((group) => groupEntry(results, group)))));
}
