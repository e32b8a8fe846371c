// The table of runs, with its filters and its order.

const FIRST_ROWS = 30;
const MORE_ROWS = 200;

const statusOf = (run) => element("span", { class: "status", "data-status": run.status }, run.status);
const reasonOf = (run) => run.reason && element("small", {}, link(runLink(run), run.reason));
const isVaried = (get) => runs.some((run) => get(run) !== get(runs[0]));

const runColumns = [
  { key: "id", title: "run", value: (run) => run.id, show: (run) => link(runLink(run), shortId(run)) },
  { key: "task", title: "task", isLong: true, value: (run) => run.task.name, show: (run) => link(taskLink(run.task), run.task.name) },
  { key: "stack", title: "stack", isLong: true, value: (run) => run.stack.label },
  { key: "status", title: "status", value: (run) => run.status, show: (run) => [statusOf(run), " ", reasonOf(run)] },
  ...figures.map((figure) => ({ ...figure, isFigure: true, show: figure.text })),
  ...["experiment", "marks"]
    .filter((key) => isVaried((run) => run[key]))
    .map((key) => ({ key, title: key, isLong: true, value: (run) => run[key] })),
];

function runRows(columns, shown) {
  const cell = (run, { title, isFigure, isLong, value, show = value }) =>
    element("td", { class: isFigure ? "figure" : isLong ? "long" : undefined, "data-label": title }, show(run));
  return element("tbody", {}, shown.map((run) => element("tr", {}, columns.map((column) => cell(run, column)))));
}

// Each level alone and as factor=level, between spaces.
function wordsOf(run) {
  const { id, status, experiment } = run;
  const pairs = Object.entries({ ...run.stack.levels, task: run.task.name, id, status, experiment });
  const levels = pairs.map(([factor, level]) => `${level} ${factor}=${level}`).join(" ");
  return ` ${levels} ${run.marks} ${run.reason} `.toLowerCase().replace(/[,;]/g, " ");
}

// A whole word or level matches only itself, so that `go` is not found in `mongo`.
function wordTest(word) {
  for (const run of runs) run.words ??= wordsOf(run);
  const whole = ` ${word} `;
  const wanted = runs.some((run) => run.words.includes(whole)) ? whole : word;
  return (run) => run.words.includes(wanted);
}

function matchingRuns() {
  const [query, task, status, stack] = ["q", "task", "status", "stack"].map(param);
  const words = query.toLowerCase().replace(/\s*=\s*/g, "=").split(/[\s,]+/);
  const tests = words.filter(Boolean).map(wordTest);
  if (task) tests.push((run) => run.task.name === task);
  if (status) tests.push((run) => run.status === status);
  if (stack) tests.push((run) => run.stack.label === stack || stackName(run) === stack);
  return runs.filter((run) => tests.every((test) => test(run)));
}

// Unknown sorts last either way.
function sortRuns(list, column, sign) {
  list.sort((one, two) => {
    const [a, b] = [column.value(one), column.value(two)];
    return a === null || b === null ? (a === null) - (b === null) : sign * ((a > b) - (a < b));
  });
}

function drawRuns() {
  const [table, sort, found] = [byId("table"), param("sort"), matchingRuns()];
  const limit = Number(param("rows")) || FIRST_ROWS;
  runColumns.forEach((column, at) => {
    const [header, sign] = [table.tHead.rows[0].cells[at], (sort === column.key) - (sort === `-${column.key}`)];
    header.ariaSort = ["descending", null, "ascending"][sign + 1];
    if (sign) sortRuns(found, column, sign);
  });
  table.tBodies[0].replaceWith(runRows(runColumns, found.slice(0, limit)));
  for (const [id, key] of [["search", "q"], ["task", "task"], ["status", "status"]]) {
    if (byId(id).value !== param(key)) byId(id).value = param(key);
  }
  Object.assign(byId("stack"), { hidden: !param("stack"), textContent: printable(`Only ${param("stack")} ✕`) });
  byId("count").textContent = `${found.length.toLocaleString("en")} of ${runs.length.toLocaleString("en")}`;
  byId("more").hidden = found.length <= limit;
}

function setUpRuns() {
  const onClick = (button, changes) => {
    button.addEventListener("click", () => {
      setParams("runs", changes());
      drawRuns();
    });
    return button;
  };
  const headers = runColumns.map(({ key, title, isFigure }) => {
    const button = element("button", { type: "button" }, title);
    onClick(button, () => ({ sort: param("sort") === key ? `-${key}` : key }));
    return element("th", { class: isFigure ? "figure" : undefined }, button);
  });
  byId("table").append(element("thead", {}, element("tr", {}, headers)), element("tbody", {}));
  for (const [key, get] of [["task", (run) => run.task.name], ["status", (run) => run.status]]) {
    const names = [...new Set(runs.map(get))].sort();
    setOptions(byId(key), [["", `every ${key}`], ...names.map((name) => [name, name])]);
    bind(key, key, "runs", drawRuns, { rows: "" });
  }
  bind("search", "q", "runs", drawRuns, { rows: "" });
  onClick(byId("stack"), () => ({ stack: "" }));
  onClick(byId("more"), () => ({ rows: (Number(param("rows")) || FIRST_ROWS) + MORE_ROWS }));
}
