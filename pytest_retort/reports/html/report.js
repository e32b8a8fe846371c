"use strict";
const STEP = 50;
const byId = (id) => document.getElementById(id);
const { columns, rows } = JSON.parse(byId("data").textContent);
const position = (key) => columns.findIndex((column) => column.key === key);
const textOf = (cell) => (Array.isArray(cell) ? cell[0] : cell);
const valueOf = (cell) => (Array.isArray(cell) ? cell[1] : cell);

const entries = rows.reverse().map((cells) => {
  const text = cells.filter((cell) => !Array.isArray(cell)).join(" ").toLowerCase();
  return { cells, text, words: ` ${text.replace(/[,;]/g, " ")} `.replace(/ \S+?=(\S+)/g, "$& $1") };
});
let matching = entries;
let limit = STEP;

function add(parent, tag, text = "", className = "") {
  const element = parent.appendChild(document.createElement(tag));
  return Object.assign(element, { textContent: text, className });
}

// A whole word or level matches only itself, so that `go` is not found in `mongo`.
function testFor(word) {
  const isWhole = entries.some((entry) => entry.words.includes(` ${word} `));
  return (entry) => (isWhole ? entry.words.includes(` ${word} `) : entry.text.includes(word));
}

function filter() {
  const tests = byId("search").value.toLowerCase().split(/[\s,]+/).filter(Boolean).map(testFor);
  for (const key of ["task", "status"]) {
    const [wanted, at] = [byId(key).value, position(key)];
    if (wanted) tests.push((entry) => entry.cells[at] === wanted);
  }
  matching = entries.filter((entry) => tests.every((test) => test(entry)));
  limit = STEP;
  draw();
}

// Unknown sorts last either way.
function sortBy(at, header) {
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of header.parentNode.children) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  entries.sort((one, two) => {
    const [a, b] = [valueOf(one.cells[at]), valueOf(two.cells[at])];
    if (a === null || b === null) return (a === null) - (b === null);
    return sign * ((a > b) - (a < b));
  });
  filter();
}

function draw() {
  const body = byId("table").tBodies[0];
  body.replaceChildren();
  for (const { cells } of matching.slice(0, limit)) {
    const row = add(body, "tr");
    columns.forEach(({ key, figure }, at) => {
      const text = textOf(cells[at]);
      if (key === "id") add(add(row, "td"), "a", text.slice(-8)).href = `#run-${text}`;
      else if (key === "status") add(row, "td", text).dataset.status = text;
      else add(row, "td", text, figure ? "figure" : text.length > 28 ? "long" : "");
    });
  }
  const [found, all] = [matching, entries].map((list) => list.length.toLocaleString("en"));
  byId("count").textContent = `${found} of ${all}`;
  byId("more").hidden = matching.length <= limit;
}

let leftAt = 0;
function route() {
  const name = decodeURIComponent(location.hash.slice(1));
  const id = name.startsWith("run-") ? name.slice(4) : "";
  const source = id && document.querySelector(`[data-run="${CSS.escape(id)}"]`);
  const [main, page] = [byId("top"), byId("page")];
  const wasAway = main.hidden;
  if (source && !wasAway) leftAt = scrollY;
  main.hidden = Boolean(source);
  page.hidden = !source;
  page.innerHTML = source ? source.textContent : "";
  if (source) scrollTo(0, 0);
  else if (wasAway && history.state) scrollTo(0, leftAt);
  else byId(name)?.scrollIntoView();
  history.replaceState("seen", ""); // tells Back from a click on a link
}

columns.forEach(({ title, figure }, at) => {
  const header = add(byId("table").tHead.rows[0], "th", "", figure ? "figure" : "");
  add(header, "button", title).addEventListener("click", () => sortBy(at, header));
});
for (const key of ["task", "status"]) {
  const at = position(key);
  for (const value of [...new Set(rows.map((cells) => cells[at]))].sort()) {
    add(byId(key), "option", value).value = value;
  }
}
for (const id of ["search", "task", "status"]) byId(id).addEventListener("input", filter);
byId("more").addEventListener("click", () => {
  limit += 4 * STEP;
  draw();
});
addEventListener("hashchange", route);
filter();
route();
