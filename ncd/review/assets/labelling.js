// The controls that label clips and spans, and the line that tells what an act did.
const MAX_DIGIT = 9;
// A digit keeps its class while the page is open, so that a new class never changes what a key does.
const digits = { clips: [], time: [] };

function assignDigits() {
  for (const [kind, names] of Object.entries(app.state.digits ?? {})) {
    const kept = digits[kind].map((name) => (names.includes(name) ? name : null));
    const fresh = names.filter((name) => !kept.includes(name));
    digits[kind] = [...kept.map((name) => name ?? fresh.shift() ?? null), ...fresh].slice(0, MAX_DIGIT);
  }
}

// A box whose refusals are shown right under it. `submit` takes the text, and rejects with the reason.
function nameBox({ placeholder, label, verb, value, submit, suggests = true }) {
  const error = h("p.error", { role: "alert" });
  const input = h("input", { placeholder, value, "aria-label": label, list: suggests && "names", autocomplete: "off", dir: "auto", oninput: () => fill(error) });
  const onsubmit = async (event) => {
    event.preventDefault();
    if (form.isBusy) return;
    form.isBusy = true;
    try {
      await submit(input.value);
    } catch (refusal) {
      fill(error, refusal.message);
    }
    form.isBusy = false;
  };
  const form = h("form.name", { onsubmit, onreset: () => fill(error) }, input, h("button.primary", verb), error);
  return form;
}

// `keys` gives the clips, or the one span, that they act on.
function labelControls({ keys, after, kind = "clips" }) {
  const run = (kind) => () => act({ kind, keys: keys() }, after).catch(complain);
  const box = nameBox({ placeholder: "Class", label: "Label", verb: "Label", submit: (name) => act({ kind: "label", keys: keys(), name }, finish) });
  const finish = (done) => {
    box.reset();
    $("input", box).blur();
    after(done);
  };
  const showSimilar = () => {
    location.hash = link("like", { q: keys().slice(0, 200).join(",") });
    $("#viewer").close();
  };
  const controls = h(
    ".labelling",
    { "data-kind": kind },
    box,
    button("Leave out", run("leave-out"), { "data-shortcut": "x", title: "Keep it out of training (X)" }),
    button("Remove label", run("remove"), { "data-shortcut": "Delete", title: "Let the model decide again (Delete)" }),
    button("More like this", showSimilar, { "data-shortcut": "m", title: "Search by this example (M)" }),
  );
  controls.labelAs = (name) => act({ kind: "label", keys: keys(), name }, after).catch(complain);
  return controls;
}

const isLabelKey = (event) => /^([1-9lxm]|Delete|Backspace)$/.test(event.key);

function labelKey(event, within) {
  const controls = $(".labelling", within);
  if (!controls || !isLabelKey(event)) return false;
  const name = digits[controls.dataset.kind][Number(event.key) - 1];
  if (event.key === "l") $("input", controls).focus();
  else if (name) controls.labelAs(name);
  else $(`[data-shortcut="${event.key === "Backspace" ? "Delete" : event.key}"]`, controls)?.click();
  return true;
}

async function undo() {
  await post("undo", {}).then(redraw, complain);
}

function changeSummary() {
  const { change, undo: last, timelines, counts } = app.state;
  if (!change) return [];
  const show = (view) => h("a.button", { href: link(view), onclick: () => $("#viewer").close() }, "Show");
  const effects = [];
  if (counts && (change.others || !change.touchesTime)) {
    effects.push(change.others ? [h("b", `${counted(change.others, "other clip")} changed`), show("changed")] : h("span.faint", "No other clip changed"));
  }
  if (change.touchesTime && timelines.isLearning) effects.push(h("span.faint.busy", "Learning"));
  else if (change.touchesTime && timelines.round) {
    const seconds = Math.ceil(timelines.changedSeconds);
    effects.push(seconds ? [h("b", `${number(seconds)} s of other time changed`), show("changed-time")] : h("span.faint", "No other time changed"));
  }
  const text = !last || last.text === change.text ? "Undo" : "Undo earlier";
  return [h("span.text", { title: change.text }, h("bdi", change.text)), effects, last && button(text, undo, { title: `Undo: ${last.text}` })];
}

let dismissedRevision = 0;
function showChange() {
  for (const place of $$("#change, #viewer .change")) {
    place.classList.remove("failed");
    const dismiss = () => ((dismissedRevision = app.state.revision), showChange());
    const close = button("×", dismiss, { class: "quiet close", "aria-label": "Hide this until the next act" });
    fill(place, changeSummary(), close).hidden = app.state.revision === dismissedRevision;
  }
}

function complain(error) {
  for (const place of $$("#change, #viewer .change")) {
    place.classList.add("failed");
    fill(place, h("span", `Nothing was saved: ${error.message}`), button("Dismiss", showChange)).hidden = false;
  }
}
