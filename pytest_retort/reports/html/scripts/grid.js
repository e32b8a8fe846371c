// Tasks against stacks, and the tasks on which two stacks differ.

const FIRST_TASKS = 150;
const MOST_STACKS = 30;
const MOST_LEVEL_TITLES = 8; // more stand upright
const SPLIT = "runs disagree";

const isOfKind = (task, kind) =>
  kind === "every task" || (kind === SPLIT ? ![0, 1, null].includes(passRate(task.runs)) : task.health === kind);

// A long grid would open with a screen of tasks that no stack passes.
const usualKind = tasks.length > FIRST_TASKS && tasks.some((task) => isOfKind(task, SPLIT)) ? SPLIT : "every task";

function gridCell(task, entrant) {
  const cell = task.cells[entrant];
  if (!cell) return element("td", {});
  const [rate, judged] = [passRate(cell), cell.filter(hasVerdict).length];
  const passes = Math.round(rate * judged);
  const told = judged ? `${passes} of ${judged} passed` : cell[0].status;
  const text = judged > 1 ? `${passes}/${judged}` : judged ? "✕✓"[passes] : told === "running" ? "…" : "!";
  const href = cell.length > 1 ? runsLink({ task: task.name, stack: entrants[entrant] }) : runLink(cell[0]);
  const kind = rate === null ? "none" : rate === 1 ? "pass" : rate ? "some" : "fail";
  const title = `${entrants[entrant]}: ${told}`;
  return element("td", { class: kind }, element("a", { href, title, tabindex: -1 }, text));
}

function healthOf(task) {
  return [task.health, task.alwaysFails && element("small", {}, `always fails ${task.alwaysFails}`)];
}

// A pass beside a failure, where there is that choice.
function sideBySideOf(task, pair) {
  const [one, two] = pair.map((entrant) => task.cells[entrant].filter(hasVerdict));
  const first = one.find((run) => two.some((other) => other.status !== run.status));
  return link(sideBySideLink(first, two.find((run) => run.status !== first.status)), "side by side");
}

function comparison(pair) {
  const rates = (task) => pair.map((entrant) => passRate(task.cells[entrant]));
  const lead = (task) => Math.sign(rates(task)[0] - rates(task)[1]);
  const shared = tasks.filter((task) => !rates(task).includes(null));
  const [won, lost] = [1, -1].map((sign) => shared.filter((task) => lead(task) === sign));
  const summary =
    `Of ${plural(shared.length, "shared task")}, ${entrants[pair[0]]} did better on ${won.length} ` +
    `and ${entrants[pair[1]]} on ${lost.length}. They did alike on the rest.`;
  return { found: [...won, ...lost], columns: pair, summary };
}

function ofOneKind(kind) {
  const columns = entrants.slice(0, MOST_STACKS).map((_, at) => at);
  const some = columns.length < entrants.length ? ` These are the best ${columns.length} stacks.` : "";
  const summary = `✓ passed, ✕ failed, ! no verdict. A cell leads to its runs.${some}`;
  return { found: tasks.filter((task) => isOfKind(task, kind)), columns, summary };
}

function drawGrid() {
  if (byId("grid").hidden) return;
  for (const key of ["order", "a", "b"]) byId(key).value = param(key);
  byId("health").value = param("health") || usualKind;
  const pair = ["a", "b"].map((key) => entrants.indexOf(param(key)));
  const isPair = !pair.includes(-1);
  const { found, columns, summary } = isPair ? comparison(pair) : ofOneKind(byId("health").value);
  if (param("order") === "easiest") found.reverse();
  if (param("order") === "name") found.sort((one, two) => one.name.localeCompare(two.name));
  const shown = param("all") ? found : found.slice(0, FIRST_TASKS);

  const titles = columns.map((entrant) => element("th", { class: "stack" }, element("span", {}, entrants[entrant])));
  const head = [element("th", {}, "task"), element("th", { class: "figure" }, "passed"), ...titles];
  const rows = shown.map((task) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, link(taskLink(task), task.name)),
      element("td", { class: "figure" }, task.passed),
      columns.map((entrant) => gridCell(task, entrant)),
      element("td", { class: "health" }, isPair ? sideBySideOf(task, pair) : healthOf(task)),
    ),
  );
  head.push(element("th", { class: "health" }, isPair ? "runs" : "health"));
  byId("grid-table").replaceChildren(element("thead", {}, element("tr", {}, head)), element("tbody", {}, rows));
  byId("grid-table").className = columns.length > MOST_LEVEL_TITLES ? "many" : isPair ? "two" : "";
  byId("grid-summary").textContent = printable(summary);
  byId("health").disabled = isPair;
  Object.assign(byId("all-tasks"), { hidden: shown.length === found.length, textContent: `Show all ${found.length}` });
}

// Tab stops at each task, and the arrow keys go from there to its cells.
function moveInGrid(event) {
  const [down, right] = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key] ?? [];
  const cell = event.target.closest("td, th");
  if (down === undefined || !cell) return;
  event.preventDefault();
  const at = (steps) => byId("grid-table").rows[cell.parentNode.rowIndex + steps * down]?.cells[cell.cellIndex + steps * right];
  let steps = 1;
  while (at(steps) && !at(steps).querySelector("a")) steps += 1;
  at(steps)?.querySelector("a").focus();
}

function setUpGrid() {
  const hasSections = Boolean(document.querySelector("template"));
  byId("grid").hidden = hasSections && (entrants.length < 2 || entrants.length > MOST_STACKS);
  const kinds = ["every task", SPLIT, ...new Set(tasks.map((task) => task.health).filter(Boolean))];
  const amount = (kind) => tasks.filter((task) => isOfKind(task, kind)).length;
  setOptions(byId("health"), kinds.map((kind) => [kind, `${kind} (${amount(kind)})`]));
  for (const key of ["a", "b"]) setOptions(byId(key), [["", "a stack"], ...entrants.map((name) => [name, name])]);
  for (const key of ["health", "order", "a", "b"]) bind(key, key, "tasks", drawGrid);
  byId("all-tasks").addEventListener("click", () => {
    setParams("tasks", { all: "1" });
    drawGrid();
  });
  byId("grid-table").addEventListener("keydown", moveInGrid);
}
