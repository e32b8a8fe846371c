// The tasks, stacks and runs that data.py wrote.

const data = JSON.parse(byId("data").textContent);
const { tasks, stacks, entrants } = data;

function toRun([id, task, stack, status, reason, experiment, marks, figures, hasDetails]) {
  const [ownTask, ownStack] = [tasks[task], stacks[stack]];
  return { id, task: ownTask, stack: ownStack, status, reason, experiment, marks, figures, hasDetails };
}

const runs = data.runs.map(toRun).reverse(); // the latest first
const launches = [...runs, ...data.otherLaunches.map(toRun)];
const hasVerdict = (run) => run.status === "passed" || run.status === "failed";
const stackName = (run) => entrants[run.stack.entrant];
const shortId = (run) => (run.id.length > 12 ? run.id.slice(-8) : run.id);

// A figure that no run knows is shown nowhere.
const figures = data.figures
  .map((figure, at) => ({ ...figure, text: (run) => run.figures[at][0], value: (run) => run.figures[at][1] }))
  .filter((figure) => runs.some((run) => figure.value(run) !== null));

for (const task of tasks) Object.assign(task, { runs: [], cells: [] });
for (const run of runs) {
  run.task.runs.push(run);
  (run.task.cells[run.stack.entrant] ??= []).push(run);
}

// Null if none has a verdict.
function passRate(cell = []) {
  const judged = cell.filter(hasVerdict);
  return judged.length ? judged.filter((run) => run.status === "passed").length / judged.length : null;
}

// By its whole id, or else by either end of it.
function runsNamed(id) {
  const exact = launches.filter((run) => run.id === id);
  return exact.length || !id ? exact : launches.filter((run) => run.id.startsWith(id) || run.id.endsWith(id));
}
