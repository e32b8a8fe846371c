// A run's page, and two runs side by side. details.py wrote the parts.

const LEFT_OUT = "Its evidence and work are left out, to keep this file small. `retort view` shows all.";

async function partsOf(run) {
  const note = (text) => ({ evidence: small(text).outerHTML });
  if (isLive) return askServer(`runs/${encodeURIComponent(run.id)}`).catch((error) => note(error.message));
  const source = document.querySelector(`[data-run="${CSS.escape(run.id)}"]`);
  if (source) return JSON.parse(source.textContent);
  return note(run.hasDetails ? LEFT_OUT : "It was imported from a CSV, so only its figures are known.");
}

function verdictOf(run, tag, other) {
  const facts = figures
    .filter((figure) => figure.value(run) !== null)
    .map((figure) => {
      const ratio = other && figure.value(other) && figure.value(run) / figure.value(other);
      const against = ratio && ratio !== 1 && element("small", {}, ` ${Number(ratio.toPrecision(2))}×`);
      return element("div", {}, element("dt", {}, figure.title), element("dd", {}, figure.text(run), against));
    });
  return element(
    "header",
    { class: "verdict" },
    element(tag, {}, statusOf(run), " ", link(taskLink(run.task), run.task.name)),
    element("p", {}, link(runsLink({ stack: run.stack.label }), run.stack.label), element("small", {}, " · run ", link(runLink(run), run.id))),
    run.reason && element("p", { class: "lead" }, run.reason),
    facts.length > 0 && element("dl", {}, facts),
  );
}

function rivalChoice(run) {
  const others = run.task.runs.filter((other) => other !== run);
  if (!others.length) return null;
  const told = (other) => [other.status, stackName(other), ...figures.slice(0, 2).map((f) => f.text(other))].join(" · ");
  const choice = setOptions(element("select", {}), others.map((other) => [other.id, told(other)]));
  choice.value = (others.find((other) => hasVerdict(other) && other.status !== run.status) ?? others[0]).id;
  const open = link("", "Show both");
  const aim = () => (open.href = sideBySideLink(run, { id: choice.value }));
  choice.addEventListener("change", aim);
  aim();
  return element("div", { class: "controls" }, element("label", {}, "Set beside ", choice), open);
}

// In place of a page, when an id names no run or several.
function noSuchRun(id) {
  const found = runsNamed(id);
  if (found.length === 1) return null;
  const title = found.length ? `${plural(found.length, "run")} match “${id}”` : `There is no run “${id}” in this report`;
  return [element("h1", {}, title), found.length > 0 && runsTable(found.slice(0, MORE_ROWS)), link("#runs", "See all runs")];
}

const sideBySide = (...columns) => element("div", { class: "sides" }, columns);

async function runPage(id) {
  const [run] = runsNamed(id);
  if (noSuchRun(id)) return noSuchRun(id);
  const parts = await partsOf(run);
  return [
    verdictOf(run, "h1"),
    written(parts.evidence),
    rivalChoice(run),
    parts.team ? sideBySide(written(parts.change), written(parts.team)) : written(parts.change),
    ...["transcript", "opinion", "figures"].map((name) => written(parts[name])),
  ];
}

async function sideBySidePage(ids) {
  const problem = ids.map(noSuchRun).find(Boolean);
  if (problem) return problem;
  const [one, two] = ids.map((id) => runsNamed(id)[0]);
  const both = await Promise.all([one, two].map(partsOf));
  // On a phone the two stand one under the other, so each part says whose it is.
  const owner = (run) => element("p", { class: "small owner" }, `${run.status} · ${stackName(run)}`);
  const row = (name) =>
    both.some((parts) => parts[name]) &&
    sideBySide(...[one, two].map((run, at) => element("div", {}, owner(run), written(both[at][name]))));
  return [
    element("h1", { class: "small" }, "Two runs side by side"),
    sideBySide(verdictOf(one, "h2"), verdictOf(two, "h2", one)),
    ...["evidence", "change", "transcript", "opinion", "figures"].map(row),
  ];
}
