// The files of `unwindiff audit`, each with its findings. Those are built when the file is opened.

const AUDIT_VERDICTS = ["proved", "refuted", "undecided", "no-cfi"];
const AUDIT_PAGE_SIZE = 100;

const auditState = (finding) => (finding.fails ? "fails" : finding.verdict === "refuted" ? "excused" : "other");

function auditListing(finding) {
  const isWithin = (offset) => BigInt(offset) >= BigInt(finding.start) && BigInt(offset) < BigInt(finding.end);
  return element("pre", {}, (finding.listing ?? []).map(({ offset, text }) => `${isWithin(offset) ? ">" : " "} ${offset}  ${text}\n`));
}

const auditMend = ({ mend }) => element("pre", {}, mend.map(({ offset, text }) => `Add, before ${offset}: ${text}\n`));

function auditFinding(finding) {
  const table = finding.table === "sframe" && " in .sframe";
  return element("details", { class: "audit-finding" },
    element("summary", {}, chip(auditState(finding), finding.reason ?? finding.verdict), " ", finding.symbol, " ",
      quiet(`${finding.start} to ${finding.end}, ${counted(finding.instructions, "instruction")}`, table)),
    element("p", {}, finding.sentence, " ", quiet(finding.source, " ", `[${finding.id}]`)),
    finding.expected && element("p", {}, `Expected: ${finding.expected}`),
    finding.in_baseline && element("p", {}, "The baseline has it too."),
    auditListing(finding),
    finding.mend && auditMend(finding));
}

function auditedFile(file) {
  const findings = file.findings.toSorted((left, right) => rank(auditState(left)) - rank(auditState(right)));
  const counts = (instructions) => AUDIT_VERDICTS.map((verdict) => `${number(instructions[verdict])} ${verdict}`).join(", ");
  const list = element("div");
  const extend = () => {
    list.append(...findings.slice(list.children.length, list.children.length + AUDIT_PAGE_SIZE).map(auditFinding));
    more.hidden = list.children.length === findings.length;
  };
  const more = element("button", { type: "button", click: extend }, "Show more");
  return element("details", { class: "audited-file", toggle: () => list.children.length || extend() },
    element("summary", {}, chip(findings.length ? auditState(findings[0]) : "right", file.arch), " ", file.path, " ",
      quiet(counts(file.instructions), file.sframe_instructions && `; by .sframe: ${counts(file.sframe_instructions)}`)),
    list, more);
}

function showAudits(results) {
  if (!results.files?.length) return;
  const weight = (file) => sum(file.findings, (finding) => (finding.fails ? 1 : 0));
  const files = results.files.toSorted((left, right) => weight(right) - weight(left)).map(auditedFile);
  files[0].open = files.length === 1;
  document.getElementById("sections").append(element("section", { id: "audits" }, element("h2", {}, "Audited files"), files));
  if (results.runs.length) return;
  for (const part of document.querySelectorAll("main > section, #skip")) part.hidden = true;
  document.getElementById("totals").textContent = [
    counted(files.length, "file"), `${number(results.skipped?.length)} skipped`,
    `${counted(sum(results.files, (file) => file.instructions.refuted), "instruction")} refuted`,
  ].join(" · ");
}
