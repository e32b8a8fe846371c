// Shows what the address names.

const reportTitle = document.title;

function pageFor({ name, params }) {
  if (name.startsWith("run-")) return runPage(name.slice("run-".length));
  if (name.startsWith("task-")) return taskPage(name.slice("task-".length));
  if (name === "compare") return sideBySidePage(["first", "second"].map((key) => params.get(key) ?? ""));
  return null;
}

// Whether the address is still the same, since a server may take a while.
async function drawPage() {
  const asked = location.hash;
  const parts = await pageFor(address());
  if (asked !== location.hash) return false;
  byId("page").replaceChildren(...(parts ?? []).filter(Boolean));
  byId("page").hidden = !parts;
  byId("top").hidden = Boolean(parts);
  return true;
}

async function route() {
  const leftAt = history.state?.scrollY;
  if (!(await drawPage())) return;
  const heading = byId("page").querySelector("h1");
  document.title = heading ? `${heading.textContent} · ${reportTitle}` : reportTitle;
  if (!heading) {
    drawGrid();
    drawRuns();
  }
  keepParamsInNav();
  const target = heading ?? byId(address().name);
  if (target) Object.assign(target, { tabIndex: -1 }).focus({ preventScroll: true });
  if (leftAt !== undefined || heading) scrollTo(0, leftAt ?? 0);
  else target?.scrollIntoView();
  markScrolling();
  drawPlots();
}

// A running agent's steps so far, with what was unfolded left so.
async function drawProgress() {
  const folds = () => [...byId("page").querySelectorAll(".steps details")];
  const wasOpen = folds().map((fold) => fold.open);
  if (await drawPage()) folds().forEach((fold, at) => (fold.open = Boolean(wasOpen[at])));
}

function fitToScreen() {
  markScrolling();
  drawPlots();
}

history.scrollRestoration = "manual";
// Back then returns to the place that was left.
addEventListener("click", (event) => {
  const followed = event.target.closest("a[href^='#']");
  if (followed) history.replaceState(followed.hash === location.hash ? null : { scrollY }, "");
});
addEventListener("hashchange", route);
addEventListener("progress", drawProgress);
addEventListener("resize", fitToScreen);
addEventListener("toggle", (event) => event.target.matches(".fold") && fitToScreen(), true);
setUpGrid();
setUpRuns();
route();
