// A task's page: its analysis where the tasks are few, and its runs.

function runsTable(shown, without) {
  const columns = runColumns.filter((column) => column.key !== without);
  const titles = columns.map(({ title, isFigure }) => element("th", { class: isFigure ? "figure" : undefined }, title));
  const table = element("table", { class: "cards" }, element("thead", {}, element("tr", {}, titles)), runRows(columns, shown));
  return element("div", { class: "scroll" }, table);
}

function taskPage(name) {
  const task = tasks.find((each) => each.name === name);
  if (!task) return [element("h1", {}, `There is no task “${name}” in this report`), link("#tasks", "See all tasks")];
  const analysis = [...document.querySelectorAll("template")].find((each) => each.dataset.task === name);
  const [judged, passed] = [hasVerdict, (run) => run.status === "passed"].map((test) => task.runs.filter(test).length);
  const health = task.health ? ` Health: ${task.health}.` : "";
  const byStack = task.runs.toSorted((one, two) => one.stack.entrant - two.stack.entrant);
  return [
    element("h1", {}, name),
    small(`${passed} of ${plural(judged, "run")} with a verdict passed.${health}`),
    task.description && element("p", {}, task.description),
    task.alwaysFails && element("p", { class: "caveat" }, `Every run fails ${task.alwaysFails}. Check that the prompt asks for it.`),
    analysis ? analysis.content.cloneNode(true) : written(task.note),
    element("h2", {}, "Its runs"),
    runsTable(byStack.slice(0, FIRST_ROWS), "task"),
    task.runs.length > FIRST_ROWS && link(runsLink({ task: name }), `See all ${plural(task.runs.length, "run")}`),
  ];
}
