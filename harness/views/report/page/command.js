// The command that shows a finding again. For the suite's captures it names the case, and no path.

const shellWord = (text) => (/^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

// The suite keeps a capture in cases/KIND/CASE/, and make unpacks the corpus into corpus/captures/KIND/NAME.
function suiteOperands(run) {
  const [, kind, name, folder] = /(?:^|\/)cases\/([^/]+)\/([^/]+)\/(capture|in-process)$/.exec(run.input) ??
    /(?:^|\/)corpus\/captures\/([^/]+)\/([^/]+)\/?$/.exec(run.input) ?? [];
  if (!name || kind !== run.labels?.kind || !name.startsWith(`${run.labels.target}-${run.arch}`)) return undefined;
  return [...(folder === "capture" ? [] : [folder ? "--in-process" : "--corpus"]), `${kind}/${name}`];
}

function commandOf(finding) {
  const { run } = finding;
  const operands = run.unwinder_spec && suiteOperands(run);
  if (!operands) return { text: finding.command, note: "Run it in the folder where the check ran, since it reads that input." };
  const reference = run.reference === "gdb" ? ["--reference", "gdb"] : [];
  const words = ["unwindiff", "reproduce", "-u", run.unwinder_spec, ...reference, "--finding", finding.id, "--sample", `${finding.first_sample}`, ...operands];
  return {
    text: words.map(shellWord).join(" "),
    note: ["It works in any folder, with a clean checkout after `make set-up && make` and its build/bin on PATH.",
      run.unwinder_spec.includes("/") && " Give -u the path of your own build of the adapter."],
  };
}

// The clipboard is closed to a page that was served without TLS. There the text is at least selected.
async function copy(box, status) {
  getSelection().selectAllChildren(box);
  try {
    await navigator.clipboard.writeText(box.textContent);
    status.textContent = "Copied.";
  } catch {
    status.textContent = "Selected: press Ctrl-C to copy it.";
  }
}

function commandBox(finding) {
  const { text, note } = commandOf(finding);
  if (!text) return undefined;
  const box = element("pre", { class: "command", tabindex: 0, role: "group", "aria-label": "Command" }, text);
  const status = element("span", { class: "quiet", role: "status" });
  return [
    element("h3", {}, "To see it again"),
    box,
    element("p", {}, element("button", { type: "button", class: "copy", click: () => copy(box, status) }, "Copy the command"), " ", status),
    element("p", { class: "quiet" }, note),
  ];
}
