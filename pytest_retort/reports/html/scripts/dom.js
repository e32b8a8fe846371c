// Building elements. A string among the children is always text, never markup.
"use strict";

const byId = (id) => document.getElementById(id);
const plural = (amount, noun) => `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;

// Control characters, and those that reorder what follows them, are spelt out.
const printable = (text) =>
  text.replace(
    /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g,
    (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) made.setAttribute(name, value);
  }
  for (const child of children.flat()) {
    if (child) made.append(typeof child === "string" ? printable(child) : child);
  }
  return made;
}

const link = (href, text) => element("a", { href }, text);
const small = (text) => element("p", { class: "small" }, text);

// Only for HTML that the report's writer has escaped.
const written = (html) => Object.assign(element("div", {}), { innerHTML: html ?? "" });

function setOptions(select, pairs) {
  select.replaceChildren(...pairs.map(([value, text]) => element("option", { value }, text)));
  return select;
}

// A keyboard can scroll only what it can reach.
function markScrolling() {
  for (const box of document.querySelectorAll(".scroll")) {
    if (box.scrollWidth > box.clientWidth || box.scrollHeight > box.clientHeight) box.tabIndex = 0;
  }
}
