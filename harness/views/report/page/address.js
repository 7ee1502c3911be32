// The address holds the filters and the open finding, so that a view can be sent to someone and Back undoes a step.

const form = byId("filters");

const readFilters = () => Object.fromEntries([...new FormData(form)].filter(([, value]) => value));
const addressedFinding = () => new URLSearchParams(location.hash.slice(1)).get("finding");

function fillFilters(filters) {
  for (const control of form.querySelectorAll("[name]")) {
    if (control.type === "checkbox") control.checked = Boolean(filters[control.name]);
    else control.value = filters[control.name] ?? "";
  }
}

function setFilters(filters) {
  fillFilters(filters);
  form.dispatchEvent(new Event("input"));
}

// The letters of one search are one step of the history.
function writeAddress(finding, isTyping) {
  const parameters = `${new URLSearchParams({ ...readFilters(), ...(finding && { finding: finding.key }) })}`;
  if (parameters === location.hash.slice(1)) return;
  history[isTyping && history.state?.isTyping ? "replaceState" : "pushState"]({ isTyping }, "", `#${parameters}`);
  byId("ignored").replaceChildren();
}

function takesValue(control, value) {
  if (control.type === "checkbox") return value === "on";
  return !control.options || [...control.options].some((option) => option.value === value);
}

// `ignored` has a phrase for each part of the address that this report cannot follow.
function readAddress(results) {
  const address = { filters: {}, ignored: [] };
  for (const [name, value] of new URLSearchParams(location.hash.slice(1))) {
    const control = [...form.querySelectorAll("[name]")].find((candidate) => candidate.name === name);
    if (name === "finding") {
      address.finding = results.findings.find(({ key }) => key === value);
      if (!address.finding) address.ignored.push(`there is no finding ${value}`);
    } else if (control && takesValue(control, value)) address.filters[name] = value;
    else if (control) address.ignored.push(`“${value}” is no choice for ${name}`);
    else if (value || !byId(name)) address.ignored.push(`there is no filter “${name}”`);
  }
  return address;
}

function showIgnored(ignored) {
  byId("ignored").replaceChildren(...ignored.map((phrase) =>
    element("p", { class: "notice excused" }, `A part of the address is ignored: ${phrase} in this report.`)));
}
