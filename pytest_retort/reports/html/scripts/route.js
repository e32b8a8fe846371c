// The address after # holds the page, and every filter and order. links.py writes such addresses.

const runLink = (run) => `#run-${encodeURIComponent(run.id)}`;
const taskLink = (task) => `#task-${encodeURIComponent(task.name)}`;
const runsLink = (filters) => `#runs?${new URLSearchParams(filters)}`;
const sideBySideLink = (one, two) => `#compare?${new URLSearchParams({ first: one.id, second: two.id })}`;

function address() {
  const [name, ...query] = location.hash.slice(1).split("?");
  const params = new URLSearchParams(query.join("?"));
  try {
    return { name: decodeURIComponent(name), params };
  } catch {
    return { name, params };
  }
}

const param = (key) => address().params.get(key) ?? "";

// It replaces the address, so that Back leaves the page and does not undo each keystroke.
function setParams(name, changes) {
  const { params } = address();
  for (const [key, value] of Object.entries(changes)) {
    if (value) params.set(key, value);
    else params.delete(key);
  }
  history.replaceState(history.state, "", `#${encodeURIComponent(name)}${params.size ? `?${params}` : ""}`);
  keepParamsInNav();
}

function keepParamsInNav() {
  const { params } = address();
  const query = params.size && !byId("top").hidden ? `?${params}` : "";
  for (const item of document.querySelectorAll("nav a")) item.hash = item.hash.split("?")[0] + query;
}

// Keeps a control and a part of the address alike. `also` are other parts that it resets.
function bind(id, key, section, draw, also = {}) {
  byId(id).addEventListener(byId(id).matches("select") ? "change" : "input", () => {
    setParams(section, { ...also, [key]: byId(id).value });
    draw();
  });
}
