// Clips as moving tiles, and choosing among them by mouse or keyboard.
const selection = new Set();
const clipOfTile = new WeakMap();
const ORIGINS = {
  you: "Your label",
  dataset: "The dataset's label",
  inferred: "The model's guess",
  "left-out": "You left it out of training",
  "held-out": "Held out for scoring",
};
let anchorKey = null;

function picture(key) {
  const url = pictureUrl(key);
  return h(".picture", url && h("img", { src: url, alt: "", loading: "lazy", fetchpriority: "low", draggable: "false" }));
}

function chip({ title, origin, recording }) {
  const tint = recording && title ? timeColour(title) : setColour(setOf(title));
  const text = origin === "held-out" ? "Held out" : shown(title) || "No guess yet";
  return h(`span.chip.${origin}`, { "--colour": tint, title: ORIGINS[origin] }, h("bdi", text));
}

function tile(clip) {
  const figure = h(
    "figure.tile",
    { "data-key": clip.key, tabindex: isLive && "0", role: isLive && "option", "aria-selected": isLive && String(selection.has(clip.key)) },
    picture(clip.key),
    isLive && h("button.play", { tabindex: "-1", title: "Play (Enter)", "aria-label": "Play" }),
    h("figcaption", h("p", chip(clip), clip.note && h("span.note", shown(clip.note))), h("p.path", { title: clip.caption }, h("bdi", clip.caption))),
  );
  clipOfTile.set(figure, clip);
  if (isLive) {
    figure.onclick = (event) => (event.target.matches(".play") || clip.recording ? play(figure) : choose(figure, event.shiftKey));
    figure.ondblclick = () => play(figure);
  }
  return figure;
}

const grid = (clips) => h(".grid", { role: isLive && "listbox", "aria-multiselectable": isLive && "true" }, clips.map(tile));
const tiles = () => $$("main .tile").filter((each) => each.offsetParent);
const focusedTile = () => document.activeElement.closest("main .tile");
const canLabel = (each) => !clipOfTile.get(each).recording && clipOfTile.get(each).origin !== "held-out";

function play(figure) {
  const clip = clipOfTile.get(figure);
  if (clip.recording) location.hash = link("recording", { q: clip.recording, start: clip.start, end: clip.end });
  else openViewer(figure);
}

function choose(figure, isRange) {
  const all = tiles().filter(canLabel);
  if (!all.includes(figure)) return play(figure);
  const ends = [all.findIndex((each) => each.dataset.key === anchorKey), all.indexOf(figure)];
  if (isRange && ends[0] >= 0) all.slice(Math.min(...ends), Math.max(...ends) + 1).forEach((each) => selection.add(each.dataset.key));
  else if (!selection.delete(figure.dataset.key)) selection.add(figure.dataset.key);
  anchorKey = figure.dataset.key;
  showSelection();
}

function select(keys) {
  selection.clear();
  for (const key of keys) selection.add(key);
  showSelection();
}

const selectAll = () => select([...selection, ...tiles().filter(canLabel).map((each) => each.dataset.key)]);

function showSelection() {
  for (const each of tiles()) each.setAttribute("aria-selected", selection.has(each.dataset.key));
  const bar = $("#selection");
  bar.hidden = !selection.size;
  $(".count", bar).textContent = `${counted(selection.size, "clip")} selected`;
  $(".split", bar).hidden = !app.view?.title;
  if (bar.hidden) $("form", bar).reset();
  app.view?.onSelection?.();
}

function setUpSelection() {
  const split = () => act({ kind: "split", title: app.view.title, keys: [...selection] }, () => select([])).catch(complain);
  fill(
    $("#selection"),
    h("b.count"),
    labelControls({
      keys: () => (selection.size ? [...selection] : [focusedTile().dataset.key]),
      after: (keys) => (keys.forEach((key) => selection.delete(key)), showSelection()),
    }),
    button("Split off", split, { class: "split", title: "Make a new cluster of these and the clips like them" }),
    button("×", () => select([]), { class: "quiet close", title: "Clear the selection (Esc)", "aria-label": "Clear the selection" }),
  );
}

function moveFocus(key, extend) {
  const [all, from] = [tiles(), focusedTile()];
  let to = all[all.indexOf(from) + (key === "ArrowLeft" ? -1 : 1)];
  if (from && (key === "ArrowUp" || key === "ArrowDown")) {
    const here = from.getBoundingClientRect();
    const cost = (each) => {
      const box = each.getBoundingClientRect();
      const ahead = (box.top - here.top) * (key === "ArrowDown" ? 1 : -1);
      return ahead > 1 ? 100 * ahead + Math.abs(box.left - here.left) : Infinity;
    };
    to = all.reduce((best, each) => (cost(each) < cost(best) ? each : best), from);
  }
  if (extend && from && to && canLabel(to)) {
    anchorKey = from.dataset.key;
    choose(to, true);
  }
  to?.focus();
}

// Returns whether the key meant something.
function tileKey(event) {
  const focused = focusedTile();
  if (event.key.startsWith("Arrow")) moveFocus(event.key, event.shiftKey);
  else if (event.key === " " && focused) choose(focused, false);
  else if (event.key === "Enter" && focused) play(focused);
  else if (event.key === "Escape") select([]);
  else if (!selection.size && focused && canLabel(focused) && isLabelKey(event)) {
    if (event.key === "l") select([focused.dataset.key]);
    labelKey(event, $("#selection"));
    // At once, or a quick next key would label the same clip again.
    if (/[1-9x]/.test(event.key)) moveFocus("ArrowRight");
  } else return selection.size > 0 && labelKey(event, $("#selection"));
  return true;
}
