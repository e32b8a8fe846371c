// Draws each figure with Vega, and adds a key, a choice of colour, and tooltips.

const GLYPHS = { circle: "●", square: "■", "triangle-up": "▲", diamond: "◆" };
const REACH = 28; // pixels from a dot, within which a finger or a pointer means that dot

// The library is large, so it is parsed only after the answer is on the screen.
async function loadVega() {
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  if (!window.vegaEmbed) {
    document.head.append(Object.assign(element("script", {}), { text: byId("vega").textContent }));
  }
}

async function drawPlots() {
  for (const figure of document.querySelectorAll("figure[data-plot]")) {
    const state = () => `${figure.clientWidth} ${param("colour")}`;
    const isDue = () => figure.checkVisibility() && figure.dataset.drawn !== state();
    if (isDue()) await loadVega();
    if (!isDue()) continue;
    figure.dataset.drawn = state();
    await drawPlot(figure);
  }
}

async function drawPlot(figure) {
  const { spec, factors } = JSON.parse(figure.dataset.plot);
  const factor = Math.max(0, factors.indexOf(param("colour")));
  for (const dot of spec.data.values) dot.colour = dot.levels[factor] ?? "";
  Object.assign(spec, { width: figure.clientWidth, background: null, padding: { top: 8, right: 8 } });
  spec.config.legend = { disable: true };
  spec.config.aria = false;

  const label = "Plot. The arrow keys go from dot to dot, and Enter opens one.";
  const canvas = element("div", { class: "plot", tabindex: 0, role: "group", "aria-label": label });
  const options = { actions: false, renderer: "svg", ast: true, tooltip: false, defaultStyle: false };
  const { view } = await vegaEmbed(canvas, spec, { ...options, mode: "vega-lite" });
  canvas.querySelector("svg").ariaHidden = true; // the caption and the tooltips speak for it
  const dots = [...canvas.querySelectorAll(".dots_marks path")].map((node) => ({ node, ...node.__data__.datum }));
  addTooltip(canvas, dots.sort((one, two) => one.x - two.x));

  const hadFocus = figure.contains(document.activeElement);
  const key = factors.length ? [plotKey(view, dots, factors, factor)] : [];
  figure.replaceChildren(canvas, ...key, figure.querySelector("figcaption"));
  if (hadFocus) figure.querySelector("select")?.focus();
}

// Pressing a level fades the others, so that no dot stays hidden under another.
function plotKey(view, dots, factors, factor) {
  const choice = setOptions(element("select", {}), factors.map((name) => [name, name]));
  choice.value = factors[factor];
  choice.addEventListener("change", () => {
    setParams(byId("top").hidden ? address().name : "top", { colour: choice.value });
    drawPlots();
  });
  const buttons = view.scale("color").domain().map((level) => {
    const glyph = element("span", { "aria-hidden": true }, GLYPHS[view.scale("shape")(level)]);
    glyph.style.color = view.scale("color")(level);
    const button = element("button", { type: "button", "aria-pressed": false }, glyph, ` ${level}`);
    button.addEventListener("click", () => {
      const isAlone = button.getAttribute("aria-pressed") === "false";
      for (const other of buttons) other.setAttribute("aria-pressed", isAlone && other === button);
      for (const dot of dots) dot.node.classList.toggle("faded", isAlone && dot.colour !== level);
    });
    return button;
  });
  const title = factors.length > 1 && element("label", {}, "Colour by ", choice);
  return element("div", { class: "key" }, title, element("div", {}, buttons));
}

function addTooltip(canvas, dots) {
  const tip = canvas.appendChild(element("div", { class: "tip", role: "status", hidden: "" }));
  const inView = () => dots.filter((dot) => !dot.node.classList.contains("faded"));
  let current;

  function centre(dot) {
    const [box, frame] = [dot.node.getBoundingClientRect(), canvas.getBoundingClientRect()];
    return { x: box.x + box.width / 2 - frame.x, y: box.y + box.height / 2 - frame.y };
  }

  function show(dot) {
    if (dot === current) return;
    current?.node.classList.remove("chosen");
    current = dot;
    tip.hidden = !dot;
    if (!dot) return;
    dot.node.classList.add("chosen");
    tip.replaceChildren(dot.link ? link(dot.link, dot.title) : element("b", {}, dot.title), small(dot.detail));
    const { x, y } = centre(dot);
    tip.style.left = `${Math.max(0, Math.min(x - tip.offsetWidth / 2, canvas.clientWidth - tip.offsetWidth))}px`;
    tip.style.top = `${y < canvas.clientHeight / 2 ? y + 12 : y - 12 - tip.offsetHeight}px`;
  }

  function nearest(event) {
    const frame = canvas.getBoundingClientRect();
    const away = ({ x, y }) => Math.hypot(x + frame.x - event.clientX, y + frame.y - event.clientY);
    const near = inView().map((dot) => [away(centre(dot)), dot]).filter(([gap]) => gap < REACH);
    return near.sort((one, two) => one[0] - two[0])[0]?.[1];
  }

  canvas.addEventListener("pointermove", (event) => event.pointerType === "mouse" && show(nearest(event)));
  canvas.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && show());
  // A first tap shows a dot's tooltip. A second, or a click, opens what it stands for.
  canvas.addEventListener("click", (event) => {
    if (tip.contains(event.target)) return;
    const dot = nearest(event);
    if (dot?.link && dot === current) tip.firstChild.click();
    else show(dot);
  });
  canvas.addEventListener("focusout", (event) => canvas.contains(event.relatedTarget) || show());
  canvas.addEventListener("keydown", (event) => {
    const [step, all] = [{ ArrowRight: 1, ArrowLeft: -1 }[event.key], inView()];
    if (step) show(all.at((all.indexOf(current) + step) % all.length));
    else if (event.key === "Escape") show();
    else if (event.key === "Enter" && current?.link && event.target === canvas) tip.firstChild.click();
  });
}
