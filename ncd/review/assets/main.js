// The frame around the views: the sidebar, the address, the keyboard, and keeping up with the labels file.
const POLL_MILLISECONDS = { learning: 300, idle: 1500 };
const KEYS = {
  Clips: [["← → ↑ ↓", "Move; with Shift, select"], ["Space", "Select"], ["Ctrl A", "Select the page"], ["Enter", "Play at full size"], ["/", "Search by phrase"]],
  Labels: [["L", "Type a label"], ["1 – 9", "Label with that class"], ["X", "Leave out"], ["Delete", "Remove the label"], ["M", "More like this"], ["U", "Undo"]],
  Recordings: [["Space", "Play or pause"], ["← →", "Half a second; with Shift, five"], ["I O", "Start and end the span here"], ["E D", "Next event, next doubt"], ["N", "Next question"], ["+ -", "Zoom"]],
};
const estimates = { clips: new Map(), time: new Map() };
const isAboutTime = (view) => view.startsWith("recording") || !app.state.counts;
let [drawing, lastFocus] = [0, null];

function readRoute() {
  const [name, query] = location.hash.slice(1).split("?");
  const first = setsOfKind("cluster").length ? "clusters" : app.state.counts ? "classes" : "recordings";
  if (!Object.hasOwn(views, name)) history.replaceState(null, "", `#${first}`);
  return { name: Object.hasOwn(views, name) ? name : first, parameters: Object.fromEntries(new URLSearchParams(query)), hash: location.hash };
}

function showSidebar() {
  const { counts, recordings, skippedCount } = app.state;
  const { name, parameters } = readRoute();
  const item = (view, text, count) => h("a", { href: link(view), "aria-current": (view === name || view === `${name}s`) && "page" }, h("span", text), count != null && h("small", number(count)));
  fill(
    $("#views"),
    counts && [item("clusters", "Clusters", setsOfKind("cluster").length), item("classes", "Classes", setsOfKind("class").length), item("map", "Map")],
    recordings > 0 && item("recordings", "Recordings", recordings),
    item("next", "Label next"),
    item("scores", isLive ? "Estimates" : "Scores"),
  );
  const isOfTime = isAboutTime(name);
  const classItem = (title) => {
    const [estimate, digit] = [estimates[isOfTime ? "time" : "clips"].get(title), digits[isOfTime ? "time" : "clips"].indexOf(title) + 1];
    const href = isOfTime ? "#scores" : link("set", { q: title });
    return h("a", { href, title: estimate?.basis, "aria-current": name === "set" && parameters.q === title && "page" },
      h("i.digit", { "--colour": isOfTime ? timeColour(title) : setColour(setOf(title)) }, isLive && digit > 0 && `${digit}`),
      h("span", h("bdi", title)), h(estimate?.isSound ? "small" : "small.few", percent(estimate?.share)));
  };
  const titles = isOfTime ? (app.state.recordingClasses ?? [...estimates.time.keys()].filter((title) => title !== "unknown")) : setsOfKind("class").map((set) => set.title);
  const ordered = [...new Set([...digits[isOfTime ? "time" : "clips"].filter(Boolean), ...titles])];
  fill($("#classes"), titles.length > 0 && [h("h4", h("span", "Class"), "Estimate"), ordered.map(classItem)]);
  const lists = [["all", "All clips"], ["you", "Labelled by you"], ["left-out", "Left out"], ["held-out", "Held out"]];
  fill($("#lists"), isLive && counts && lists.map(([view, text]) => counts[view] > 0 && item(view, text, counts[view])), skippedCount > 0 && item("skipped", "Skipped", skippedCount));
}

function showAlerts() {
  const { problem, warnings, timelines, file, revision } = app.state;
  const alert = (text) => text && h("p.alert", { role: "alert" }, text);
  fill(
    $("#alerts"),
    alert(!app.isReachable && "The server does not answer. What you did is saved; start ncd review again, and open its new address."),
    alert(problem && `${problem}. Nothing is saved until that is mended.`),
    alert(timelines.problem),
    alert(app.state.isOutdated && "dvc repro has found other clips or clusters since this page started. Start ncd review again to see them."),
    warnings.length > 0 && h("details.alert.mild", h("summary", `${counted(warnings.length, "warning")} about ${file}`), warnings.map((text) => h("p", text))),
  );
  $("#saved").textContent = problem || !app.isReachable ? "Not saving" : `${revision ? "Saved in" : "Saves to"} ${file}`;
}

// To the clip that had it, or to the one that took its place.
function restoreFocus() {
  if (!lastFocus || document.activeElement !== document.body || $("#viewer").open) return;
  const all = tiles();
  (all.find((each) => each.dataset.key === lastFocus.key) ?? all[Math.min(lastFocus.at, all.length - 1)])?.focus({ preventScroll: true });
}

async function redraw() {
  const [route, turn, main] = [readRoute(), ++drawing, $("main")];
  const isSameView = app.view?.hash === route.hash;
  document.body.classList.add("drawing");
  assignDigits();
  showSidebar();
  if (isLive) {
    showAlerts();
    showChange();
    fill($("#names"), app.state.classes.map((name) => h("option", { value: name })));
  }
  if (isSameView && app.view.update) await app.view.update();
  else {
    main.classList.toggle("loading", !isSameView);
    const content = await views[route.name](route).catch((error) => empty("This cannot be shown", error.message));
    if (turn !== drawing) return route.close?.();
    // Turning a page, or another order of the same list, keeps the selection.
    if (app.view?.name !== route.name || app.view.parameters.q !== route.parameters.q) selection.clear();
    app.view?.close?.();
    app.view = route;
    const typed = new Map($$("form.name input", main).map((input) => [input.ariaLabel, [input.value, input === document.activeElement, input.form.isBusy]]));
    fill(main, content).className = `of-${route.name}`;
    for (const input of isSameView ? $$("form.name input", main) : []) {
      const [value, hasFocus, isSent] = typed.get(input.ariaLabel) ?? [""];
      if (!isSent) input.value = value;
      if (hasFocus && !isSent) input.focus();
    }
    if (isSameView) restoreFocus();
    else scrollTo(0, 0), (lastFocus = null);
    if (isLive) showSelection();
  }
  if (turn === drawing) document.body.classList.remove("drawing");
  showEstimates(turn, isAboutTime(route.name));
}

// They take longer than the rest, so they follow it.
async function showEstimates(turn, isOfTime) {
  const found = await get(isOfTime ? "recordings" : "estimates").catch(() => null);
  if (turn !== drawing || !found) return;
  const ofClips = ({ name, right, checked }) => [name, { share: checked ? right / checked : null, isSound: checked >= FEW_CHECKS, basis: `Held out: ${right} of ${counted(checked, "check")}` }];
  const ofTime = ([name, { recall, events, seconds }]) => [name, { share: recall, isSound: events >= FEW_CHECKS, basis: `Held out: its recall over ${number(seconds)} s` }];
  if (isOfTime) estimates.time = new Map(Object.entries(found.scores?.classes ?? {}).map(ofTime));
  else estimates.clips = new Map(found.map(ofClips));
  showSidebar();
}

async function poll() {
  const before = app.state;
  const state = await get("state").catch(() => null);
  const wasReachable = app.isReachable;
  app.isReachable = state !== null;
  // An act may have answered meanwhile.
  if (state && app.state === before && !document.body.classList.contains("saving")) {
    app.state = state;
    const hasLearned = state.timelines.round !== before.timelines.round;
    if (state.revision !== before.revision || (hasLearned && ["recording", "recordings", "next", "scores", "changed-time"].includes(app.view?.name))) redraw();
    else if (hasLearned) showChange(), showAlerts();
  }
  if (wasReachable !== app.isReachable || app.state.problem !== before.problem || app.state.isOutdated !== before.isOutdated) showAlerts();
  setTimeout(poll, POLL_MILLISECONDS[app.state.timelines.isLearning ? "learning" : "idle"]);
}

function handleKey(event) {
  const [target, isChord] = [event.target, event.ctrlKey || event.metaKey];
  if (target.matches("input:not([type=range], [type=checkbox]), select")) {
    if (event.key !== "Escape") return false;
    target.blur();
    restoreFocus();
    return true;
  }
  if (event.altKey || $("#keys").open || (target.matches("button, a, summary, input") && [" ", "Enter"].includes(event.key))) return false;
  // An edit by hand is undone only by a click, so that one key too many cannot lose it.
  if (isChord ? event.key === "z" : event.key === "u") app.state.undo?.isByHand === false && !event.repeat && undo();
  else if (isChord) return event.key === "a" && !$("#viewer").open && (selectAll(), true);
  else if (event.repeat && isLabelKey(event)) return true;
  else if ($("#viewer").open) return $("#viewer").handleKey(event);
  else if (event.key === "?") $("#keys").showModal();
  else if (event.key === "/") $("#search input").focus();
  else return (app.view?.handleKey ?? tileKey)(event);
  return true;
}

function setUpLive() {
  setUpSelection();
  const group = ([title, keys]) => h("div", h("h3", title), keys.map(([combination, text]) => h("p", h("kbd", combination), text)));
  fill($("#keys"), Object.entries(KEYS).map(group));
  $("#help").onclick = () => $("#keys").showModal();
  for (const dialog of $$("dialog")) dialog.onclick = (event) => (event.target === dialog || dialog.id === "keys") && dialog.close();
  $("#search").hidden = !app.state.counts;
  $("#search").onsubmit = (event) => {
    event.preventDefault();
    location.hash = link("search", { q: $("#search input").value });
    $("#search input").blur();
  };
  addEventListener("keydown", (event) => handleKey(event) && event.preventDefault());
  addEventListener("focusin", () => {
    if (focusedTile()) lastFocus = { key: focusedTile().dataset.key, at: tiles().indexOf(focusedTile()) };
  });
  setTimeout(poll, POLL_MILLISECONDS.idle);
}

app.state = await get("state");
$("#animate").checked = !matchMedia("(prefers-reduced-motion: reduce)").matches;
if (isLive) setUpLive();
addEventListener("hashchange", redraw);
redraw();
