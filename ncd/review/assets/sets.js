// Classes and unnamed clusters, as cards, and all that can be done to one as a whole.
const CARDS_AT_ONCE = 8;

function facts(set) {
  const parts = [h("b", counted(set.size, "clip"))];
  if (set.dataset) parts.push(`${number(set.dataset)} from the dataset`);
  if (set.you) parts.push(`${number(set.you)} labelled by you`);
  if (set.kind === "class" && set.inferred) parts.push(`${number(set.inferred)} inferred`);
  if (set.nearest) parts.push(["nearest class ", h("bdi", set.nearest)]);
  return h("p.facts", parts.map((part, at) => [at ? " · " : "", part]));
}

// `follow` is told the set's new title.
function setControls(set, follow = () => {}) {
  if (!isLive) return null;
  const controls = h(".set-controls");
  const run = (kind, more = {}) => act({ kind, title: set.title, ...more }, () => follow(more.name));
  const action = (text, kind, title) => button(text, () => run(kind).catch(complain), { title });
  const ask = (form) => {
    fill(controls, form, button("Cancel", showButtons, { class: "quiet" }));
    form.addEventListener("keydown", (event) => event.key === "Escape" && showButtons());
    $("input, select", controls).focus();
  };
  const box = (kind, verb, more) => nameBox({ label: `${verb} ${shown(set.title)}`, verb, submit: (name) => run(kind, { name }), ...more });

  function mergeForm() {
    const titles = set.isOfTime ? app.state.recordingClasses : app.state.sets.filter((other) => other.kind !== "aside").map((other) => other.title);
    const choices = h("select", { "aria-label": "Merge with" }, titles.filter((title) => title !== set.title).map((title) => h("option", { value: title, selected: title === set.nearest }, shown(title))));
    const onsubmit = (event) => {
      event.preventDefault();
      run("merge", { name: choices.value }).catch(complain);
    };
    return h("form.name", { onsubmit }, choices, h("button.primary", "Merge"));
  }

  function showButtons() {
    const isClass = set.kind === "class";
    fill(
      controls,
      isClass ? button("Rename", () => ask(box("rename", "Rename", { value: set.title, suggests: false })), { title: "Everywhere: in clips and in recordings" })
        : box("name", "Name", { placeholder: "Name this cluster" }),
      set.kind !== "aside" && !set.isOfTime && action("Split", "split", "Into its two most different halves. To choose what leaves, open it and select clips."),
      set.kind !== "aside" && button("Merge…", () => ask(mergeForm())),
      set.kind === "cluster" && action("Set aside", "set-aside", "It is no action of interest: the model goes on calling it unknown"),
      set.kind === "aside" && action("Bring back", "unname", "Make these unnamed clusters again"),
      isClass && !set.inDataset && !set.isOfTime && action("Remove name", "unname", "Make it an unnamed cluster again. Labels on single clips stay."),
    );
  }
  showButtons();
  return controls;
}

// They come once the text encoder has loaded, and are saved only by a click.
function suggestedNames(set, suggestions, follow = () => {}) {
  const line = h("p.suggested", h("span.faint.busy", "Looking for names to suggest"));
  return onceVisible(line, async () => {
    const { names, reason } = await suggestions();
    const accept = (name) => button(name, () => act({ kind: "name", title: set.title, name }, () => follow(name)).catch(complain), { title: "Accept this name" });
    fill(line, h("span.faint", names[set.title] ? "Suggested, not saved" : `No suggestions: ${reason ?? "try again"}`), names[set.title]?.map(accept));
  });
}

// One request at a time: the first takes seconds, and a browser has few connections to spare.
let lastSuggestions = Promise.resolve();
function suggestionsOnce() {
  let own;
  const ask = () => get("suggestions").catch((error) => ({ names: {}, reason: error.message }));
  return () => (own ??= lastSuggestions = lastSuggestions.then(ask));
}

async function cards(sets, suggestions) {
  const card = async (set, at) => {
    const examples = h(".examples");
    const load = async () => {
      const sample = await get("sample", { q: set.title });
      fill(examples, ["typical", "doubtful"].map((end) => sample[end].length > 0 && h(`.${end}`, h("h4", `Most ${end}`), grid(sample[end]))));
    };
    if (at < CARDS_AT_ONCE) await load();
    else onceVisible(examples, load);
    const href = link("set", { q: set.title });
    return h(
      "article.card.set",
      { "data-title": set.title },
      h("header", h("div", h("h3", dot(setColour(set)), h("a", { href }, h("bdi", shown(set.title)))), facts(set)), setControls(set)),
      h(".body", examples, h("a.more", { href }, isLive ? `See all ${number(set.size)} →` : "See more →")),
      suggestions && set.kind === "cluster" && suggestedNames(set, suggestions),
    );
  };
  return h(".stack", await Promise.all(sets.map(card)));
}

views.clusters = async () => {
  const [clusters, aside] = [setsOfKind("cluster"), setsOfKind("aside")];
  const total = clusters.reduce((sum, set) => sum + set.size, 0);
  const note = `${counted(total, "clip")} fit no class. ${isLive ? "Name a cluster if it shows one action, and split it if it shows several." : ""}`;
  return [
    heading("Unnamed clusters", clusters.length > 0 && note),
    !clusters.length && empty("Nothing is left to name", "Every clip has a class. ", h("a", { href: "#next" }, "Label next"), " shows where a new action may still hide."),
    await cards([...clusters, ...aside], isLive && suggestionsOnce()),
  ];
};

views.classes = async () => {
  const classes = setsOfKind("class");
  return [
    heading("Classes", classes.length > 0 && "Mistakes gather among the most doubtful clips.", legend()),
    !classes.length && empty("No class yet", "The clusters that you name will be the first."),
    await cards(classes),
    app.state.hiddenSets > 0 && h("p.faint", `The report leaves out ${number(app.state.hiddenSets)} more.`),
  ];
};

function legend() {
  const sample = (origin, text) => h(`span.chip.${origin}`, { "--colour": GREY }, text);
  return h("p.legend", sample("you", "Your label"), sample("dataset", "Dataset"), sample("inferred", "Model's guess"));
}
