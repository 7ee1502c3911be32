// One function: its marked instructions on the left, and one finding's example on the right.

const LETTERS = new Map([
  ["short", "S"], ["wrong-frame", "F"], ["wrong-register", "R"], ["extra", "E"], ["crash", "C"], ["timeout", "T"],
]);
const UNFOLDED_LINES = 60;
const UPRIGHT_COLUMNS = 4;
const CONTEXT_LINES = 4;

// The index of the line that an address blames, or -1. A return address blames the call before it.
function lineOf(place, address, isReturn) {
  const offset = Number(BigInt(address ?? -1) - BigInt(place.start));
  if (!isReturn) return place.lines.findIndex(([start]) => start === offset);
  const index = place.lines.findLastIndex(([start]) => start < offset);
  const longestInstruction = 15;
  return index >= 0 && offset - place.lines[index][0] <= longestInstruction ? index : -1;
}

// Maps a line's index to what is blamed on it.
function blameByLine(place) {
  const blames = place.findings.flatMap((finding) => finding.addresses.map((address) => ({ finding, address })));
  return groupBy(blames, ({ address }) => lineOf(place, address.offset, address.return));
}

function markCell(blames, isRight, ran) {
  if (blames.length) {
    const words = blames.map(({ finding, address }) =>
      `${finding.outcome} (${finding.cause}), ${counted(address.count, "sample")}${address.return ? " during this call" : ""}`);
    const state = worst(blames.map(({ finding }) => finding.state));
    const letters = distinct(blames.map(({ finding }) => LETTERS.get(finding.outcome) ?? "?")).join("");
    return element("td", { class: `mark ${state}`, title: words.join("; ") }, `${STATES[state].sign} ${letters}`);
  }
  if (isRight) return element("td", { class: "mark right", title: "correct" }, "✓");
  return element("td", { class: "mark none", title: ran ? "not judged, or blamed elsewhere" : "not sampled" }, ran ? "·" : "");
}

function exampleLine(place, finding) {
  const offset = finding.example?.offset;
  return lineOf(place, offset, finding.addresses.find((address) => address.offset === offset)?.return);
}

function listingRows(place, finding) {
  const blamed = blameByLine(place);
  const example = exampleLine(place, finding);
  const ran = new Set(place.ran);
  const right = place.right.map((offsets) => new Set(offsets));
  const rows = place.lines.map(([offset, text], index) =>
    element("tr", { class: index === example ? "example" : undefined },
      place.runs.map((run, column) =>
        markCell((blamed.get(index) ?? []).filter((blame) => blame.finding.run === run), right[column].has(offset), ran.has(offset))),
      element("td", { class: "quiet" }, hex(BigInt(place.start) + BigInt(offset))),
      element("td", {}, index === example ? "▶ " : "  ", text.replace(/\s{4,}(?=[/#@;])/, "  "))));
  return rows.length > UNFOLDED_LINES ? fold(rows, [...blamed.keys()], place.runs.length + 2) : rows;
}

// Puts each long stretch that is far from any blame behind a button.
function fold(rows, blamed, columns) {
  const isNear = (index) => blamed.some((line) => line >= 0 && Math.abs(line - index) <= CONTEXT_LINES);
  const shown = [];
  for (let start = 0, end; start < rows.length; start = end) {
    for (end = start + 1; end < rows.length && isNear(end) === isNear(start); ) end++;
    const stretch = rows.slice(start, end);
    const unfold = (event) => {
      event.target.closest(".listing").focus({ preventScroll: true });
      event.target.closest("tr").replaceWith(...stretch);
    };
    if (isNear(start) || stretch.length <= CONTEXT_LINES) shown.push(...stretch);
    else
      shown.push(element("tr", {}, element("td", { colspan: columns },
        element("button", { type: "button", click: unfold }, `Show ${counted(stretch.length, "instruction")}`))));
  }
  return shown;
}

function blamedAddresses(finding) {
  const addresses = finding.addresses.map((address) => `${address.offset} (${number(address.count)})`);
  return addresses.length > 0 && element("p", {}, "Blamed at ", element("code", {}, addresses.join(", ")));
}

function listing(place, finding) {
  const heading = element("h3", {}, "Instructions");
  if (!place.lines) return [heading, element("p", { class: "note" }, `No disassembly: ${place.note}.`), blamedAddresses(finding)];
  const outcomes = distinct(place.findings.map(({ outcome }) => outcome));
  const legend = ["✓ correct", ...outcomes.map((outcome) => `${LETTERS.get(outcome) ?? "?"} ${outcome}`),
    "· not judged, or blamed elsewhere", "blank: not sampled", "▶ the example"];
  const isOutside = finding.addresses.some((address) => lineOf(place, address.offset, address.return) < 0);
  return [
    heading,
    element("div", { class: "listing", tabindex: 0, role: "region", "aria-label": `Instructions of ${place.symbol}` },
      element("table", { class: place.runs.length > UPRIGHT_COLUMNS ? "crowded" : undefined }, header([...place.runs.map((run) => run.unwinder), "Address", "Instruction"]),
        element("tbody", { class: "code" }, listingRows(place, finding)))),
    element("p", { class: "legend" }, legend.map((text) => element("span", {}, text))),
    isOutside && blamedAddresses(finding),
  ];
}

// An example has the registers of one frame: the one in which a register is wrong.
function wrongRegisters(stack, level, reference) {
  const [claimed, expected] = [stack, reference].map(({ frames, first }) => frames[level - first]?.registers ?? {});
  return Object.keys(claimed).filter((name) => name in expected && claimed[name] !== expected[name]);
}

function frameCell({ stack, differsAt }, level, reference, registers) {
  const frame = stack.frames[level - stack.first];
  const state = level === differsAt ? "fails" : undefined;
  const sign = level === differsAt ? "≠ " : "";
  if (level === stack.depth) return element("td", { class: state }, element("div", {}, `${sign}stop: ${stack.stop}`));
  if (!frame) return element("td", { class: "none" }, level < stack.depth ? "…" : "");
  const expected = reference.frames[level - reference.first];
  const field = (name) =>
    element("div", { class: state && frame[name] !== expected?.[name] ? "differs" : "quiet" }, `${name} ${frame[name] ?? "unknown"}`);
  const register = (name) => frame.registers?.[name] &&
    element("div", { class: state && frame.registers[name] !== expected?.registers?.[name] ? "differs" : "quiet" }, `${name} ${frame.registers[name]}`);
  const name = frame.symbol ?? (frame.module ? `${frame.module.split("/").pop()}+${frame.offset}` : "?");
  return element("td", { class: state, title: frame.module ? `${frame.module}+${frame.offset}` : undefined },
    element("div", {}, sign, name, frame.kind === "trampoline" && " (signal)"), field("pc"), field("sp"), registers.map(register));
}

// Other unwinders whose example is the same sample stand beside this one.
function stacks(place, finding) {
  const { sample, stacks: own } = finding.example;
  const peers = place.findings.filter((peer) => peer !== finding && peer.example?.sample === sample && peer.example.stacks?.[1]);
  // Only the example of a wrong register has the true registers, and that may be a peer's.
  const withRegisters = (frame, index) => ({ ...frame, registers: [finding, ...peers]
    .map(({ example: { stacks: [{ frames, first }] } }) => frames[own[0].first + index - first]?.registers).find(Boolean) });
  const reference = { ...own[0], frames: own[0].frames.map(withRegisters) };
  const columns = [{ stack: reference }, ...[finding, ...peers].map(({ example }) => ({ stack: example.stacks[1], differsAt: example.frame }))]
    .filter(({ stack }) => stack);
  const first = Math.min(...own.map((stack) => stack.first));
  const last = Math.max(...own.map((stack) => stack.first + stack.frames.length));
  const rows = Array.from({ length: last - first + 1 }, (_, index) => {
    const level = first + index;
    const registers = distinct(columns.flatMap(({ stack }) => wrongRegisters(stack, level, reference)));
    return element("tr", {}, element("th", { scope: "row", class: "quiet" }, `#${level}`),
      columns.map((column) => frameCell(column, level, reference, registers)));
  });
  return element("div", { class: "scroll", tabindex: 0, role: "region", "aria-label": "Stacks" },
    element("table", { class: "stacks" }, header(["", ...columns.map(({ stack }) => stack.name)]), element("tbody", { class: "code" }, rows)));
}

function example(place, finding) {
  const { sample, sentence, offset, row, slots, stacks: own } = finding.example ?? {};
  const slotLines = (slots ?? []).map((slot) => `\n${slot.name} at ${slot.address}: ${slot.value ?? "not in the sample"}`);
  const excuse = finding.expected ? `Expected: ${finding.expected}` : finding.run.advisory;
  return [
    element("p", {}, sentence),
    excuse && element("p", { class: "quiet" }, excuse),
    finding.audit && [element("h3", {}, "The audit"), element("p", {}, finding.audit.sentence), auditMend(finding.audit)],
    finding.example && [
      element("h3", {}, offset ? `CFI row at ${offset}` : "CFI row"),
      element("pre", { class: "row" }, row ?? "No CFI covers this address.", slotLines),
    ],
    own?.length > 0 && [element("h3", {}, `Stacks in sample ${sample}`), stacks(place, finding)],
    commandBox(finding),
    element("p", { class: "quiet" }, "Finding ", element("a", { class: "permalink", href: `#finding=${encodeURIComponent(finding.key)}` }, finding.id)),
  ];
}

function placeBody(place, firstChoice) {
  const code = element("div");
  const explanation = element("div");
  const choose = (finding) => {
    buttons.forEach((button, index) => button.setAttribute("aria-pressed", place.findings[index] === finding));
    code.replaceChildren(element("div", {}, listing(place, finding)));
    explanation.replaceChildren(element("div", {}, example(place, finding)));
    requestAnimationFrame(() => {
      const row = code.querySelector(".example");
      const box = row?.closest(".listing");
      if (row) box.scrollTop = row.offsetTop - box.clientHeight / 2;
    });
  };
  const click = (finding) => () => {
    choose(finding);
    writeAddress(finding);
  };
  const buttons = place.findings.map((finding) =>
    element("button", { type: "button", class: finding.state, title: STATES[finding.state].words, click: click(finding) },
      `${STATES[finding.state].sign} ${finding.run.unwinder}: ${number(finding.count)} ${finding.outcome} (${finding.cause})`));
  choose(firstChoice);
  return element("div", { class: "body" }, code,
    element("div", {}, element("h3", {}, "Findings here"), element("div", { class: "choices" }, buttons), explanation));
}

// `wanted` is the finding to show first, if it is in this place.
function placeEntry({ place, findings }, wanted) {
  const chips = [...groupBy(findings, (finding) => finding.run)].map(([run, own]) =>
    chip(worst(own.map(({ state }) => state)), `${run.unwinder} ${number(sum(own, ({ count }) => count))}`));
  const causes = distinct(findings.map(({ cause }) => cause)).join(", ");
  const first = place.findings.includes(wanted) ? wanted : findings[0];
  const click = () => {
    if (!entry.open) {
      entry.children[1]?.remove();
      writeAddress(first);
    } else if (place.findings.some(({ key }) => key === addressedFinding())) writeAddress();
  };
  const entry = element("details", { class: "place", toggle: () => entry.open && entry.expand() },
    element("summary", { click }, element("code", {}, place.symbol), " ",
      quiet([...new Set([place.module, place.target, place.arch, causes])].join(" · ")), element("span", { class: "chips" }, chips)));
  entry.expand = () => {
    if (entry.children.length === 1) entry.append(placeBody(place, first));
    entry.open = true;
  };
  return entry;
}

