// Building elements. Text only ever becomes a text node, so nothing that a user wrote is read as markup.
const $ = (selector, within = document) => within.querySelector(selector);
const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

// h("a.quiet", { href }, "text"). A child that is false or null is left out.
function h(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag || "div");
  element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null && child !== ""));
  return element;
}

const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;
const percent = (share) => (share == null ? "–" : `${Math.round(100 * share)}%`);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const link = (view, parameters) => `#${view}${parameters ? `?${new URLSearchParams(parameters)}` : ""}`;

function clock(seconds, digits = 0) {
  const rounded = Number(seconds.toFixed(digits));
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  const rest = (rounded % 60).toFixed(digits).padStart(digits ? 3 + digits : 2, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

// The labels file's own words, as people say them.
function shown(title) {
  const special = new Map([["(ignore)", "Set aside"], ["(left out)", "Left out"]]);
  return special.get(title) ?? title.replace(/\(cluster (\d+)\)$/, "Cluster $1");
}

const PALETTE = [
  "#3d7be0", "#e8710a", "#1a9e6e", "#d6457f", "#8659e0", "#b8920a", "#14a0b8",
  "#d8402f", "#6b9a1c", "#b14fc5", "#a0683a", "#4f5fbf", "#7d2f52", "#2c8580",
];
const GREY = "#8a8f9c";
const colour = (index) => PALETTE[index] ?? `hsl(${(index * 137.5) % 360} 55% 50%)`;

const button = (text, onclick, attributes = {}) => h("button", { type: "button", onclick, ...attributes }, text);
const dot = (fillColour) => h("i.dot", { "--colour": fillColour });
const heading = (title, note, ...controls) => h("header.heading", h("div", h("h1", title), note && h("p.faint", note)), controls);
const section = (title, note, ...content) => h("section", h("h2", title), note && h("p.faint", note), content);
const empty = (title, ...text) => h(".card.empty", h("h2", title), h("p.faint", text));

function table(captions, rows) {
  const head = h("thead", h("tr", captions.map((caption) => h("th", caption))));
  return h("table.list", head, h("tbody", rows.map((cells) => h("tr", cells.map((cell) => h("td", cell))))));
}

function onceVisible(element, work) {
  const observer = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    observer.disconnect();
    work();
  }, { rootMargin: "400px" });
  observer.observe(element);
  return element;
}
