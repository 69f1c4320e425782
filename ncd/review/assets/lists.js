// Lists of clips in pages: one set, a search, what changed, and what is worth labelling next.
function pager(list, route) {
  if (!isLive) return list.total > list.clips.length && h("p.faint.pager", `The report shows ${number(list.clips.length)} of ${number(list.total)}.`);
  const to = (page) => link(route.name, { ...route.parameters, page: clamp(page, 0, list.pages - 1) });
  const step = (text, page) => h("a.button", { href: page >= 0 && page < list.pages && to(page) }, text);
  const jump = h("input", { type: "number", min: 1, max: list.pages, value: list.page + 1, "aria-label": "Page", onchange: () => (location.hash = to(Math.round(jump.value) - 1)) });
  return list.pages > 1 && h("nav.pager", step("← Previous", list.page - 1), h("span", "Page ", jump, ` of ${number(list.pages)}`), step("Next →", list.page + 1));
}

function choices(route, name, options) {
  const option = ([value, text]) => {
    const isCurrent = (route.parameters[name] ?? options[0][0]) === value;
    return h("a", { href: link(route.name, { ...route.parameters, [name]: value, page: 0 }), "aria-current": isCurrent && "true" }, text);
  };
  return h("nav.choices", options.map(option));
}

async function listing(route, source, ...tools) {
  const list = await get("clips", { ...route.parameters, source });
  const isOfClips = list.clips.some((clip) => !clip.recording && clip.origin !== "held-out");
  return [
    isLive && h(".tools", !list.clips[0]?.recording && tools, isOfClips && button("Select page", selectAll, { title: "Ctrl+A" }), h("span.faint", counted(list.total, list.clips[0]?.recording ? "moment" : "clip")), isOfClips && legend()),
    list.total ? grid(list.clips) : empty("Nothing here"),
    pager(list, route),
  ];
}

const onlyChoices = (route) => choices(route, "only", [["", "All"], ["inferred", "Inferred"], ["labelled", "Labelled"]]);

views.set = async (route) => {
  const set = setOf(route.parameters.q);
  if (!set) return empty(`There is no ${shown(route.parameters.q ?? "")} any more`, "See the ", h("a", { href: "#classes" }, "classes"), " and the ", h("a", { href: "#clusters" }, "clusters"), ".");
  route.title = set.kind === "aside" ? null : set.title;
  const follow = (name) => setOf(set.title) || history.replaceState(null, "", setOf(name) ? link("set", { q: name }) : "#clusters");
  const order = choices(route, "order", [["typical", "Most typical"], ["doubtful", "Most doubtful"]]);
  return [
    h("header.heading", h("div", h("h1", dot(setColour(set)), h("bdi", shown(set.title))), facts(set)), setControls(set, follow)),
    isLive && set.kind === "cluster" && suggestedNames(set, suggestionsOnce(), follow),
    await listing(route, "set", order, onlyChoices(route)),
  ];
};

views.all = async (route) => {
  const input = h("input", { type: "search", value: route.parameters.q, placeholder: "Filter by file name", "aria-label": "Filter by file name" });
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = link("all", { q: input.value });
  };
  const note = app.state.isBenchmark && "This project hides some labels, and a path would give them away. So unlabelled clips go by their keys.";
  return [heading("All training clips", note), await listing(route, "all", h("form", { onsubmit }, input), onlyChoices(route))];
};

views.search = async (route) => [
  heading(["“", h("bdi", route.parameters.q), "”"], "The best matches first, by X-CLIP's text encoder. Every clip is ranked, so the first may be no match."),
  await listing(route, "phrase", onlyChoices(route)),
];

views.like = async (route) => {
  const examples = h(".chosen", route.parameters.q.split(",").slice(0, 4).map(picture));
  return [heading("More like this", "The most similar first.", examples), await listing(route, "like", onlyChoices(route))];
};

for (const [source, title, note] of [
  ["you", "Labelled by you", "The model never overrules these."],
  ["left-out", "Left out", "These take no part in training. Remove the label to bring one back."],
  ["held-out", "Held out", "These are kept for scoring, so they take no label here."],
  ["changed", "What else changed"],
  ["changed-time", "What else changed"],
]) {
  views[source] = async (route) => [heading(title, note ?? app.state.change?.text), await listing(route, source)];
}

views.next = async () => {
  const [next, time] = await Promise.all([app.state.counts && get("next"), app.state.recordings && get("recordings")]);
  const groups = [
    ["In unnamed clusters", "Each is typical of a cluster, or of a part of one. A label here is for the one clip; a whole cluster is named under Clusters.", next?.unnamed],
    ["Unlike the rest of their class", "Each stands for a part that may be another action.", next?.outliers],
    ["Close calls", "These nearly went elsewhere.", next?.close],
    ["Spot checks", "A fair sample of the classes with few labels. Labelling them sharpens the estimates.", next?.checks],
    ["Moments in recordings", "Say what happens in the middle of each, or “idle” if nothing does.", time?.questions],
  ].filter(([, , clips]) => clips?.length);
  const isLearning = app.state.recordings > 0 && isLive && !time.questions.length && (app.state.timelines.isLearning || !app.state.timelines.round);
  return [
    heading("Label next", "Where a label teaches the model most.", legend()),
    groups.map(([title, note, clips]) => section(title, note, grid(clips))),
    isLearning ? h("p.faint.busy.waiting", "Choosing moments in the recordings") : !groups.length && empty("Nothing is in doubt"),
  ];
};
