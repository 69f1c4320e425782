// How well each class is recognised: the held-out estimates, and in the report the run's scores.
const MAX_MATRIX_CELLS = 24;
const MAX_MISTAKES = 8;
const FEW_CHECKS = 5;

function verdict({ checked, low, high }) {
  if (checked < FEW_CHECKS) return "Too few checks to tell";
  return low >= 0.7 ? "Good" : high < 0.7 ? "Needs labels" : "Not certain yet";
}

function estimateTable(estimates) {
  const row = (each) => {
    const set = setOf(each.name);
    const range = h(".range", { "--low": each.low, "--high": each.high, "--at": each.right / each.checked, "--colour": setColour(set), title: `${percent(each.low)} to ${percent(each.high)}` });
    return [
      h("a", { href: link("set", { q: each.name }) }, dot(setColour(set)), h("bdi", each.name)),
      each.checked ? percent(each.right / each.checked) : "–",
      each.checked > 0 && range,
      `${number(each.right)} of ${number(each.checked)}`,
      h("span.faint", verdict(each)),
    ];
  };
  return h(".card.estimates", table(["Class", "Right", "95% interval", "Checks", ""], estimates.map(row)));
}

const figures = (pairs) => h("dl.figures", pairs.map(([caption, text]) => h("div", h("dd", text), h("dt", caption))));

function timelineScores({ scores, hasModel }) {
  const measured = new Map(Object.entries(scores?.classes ?? {}));
  const row = (name) => {
    const { seconds, recall, precision, events, events_found: found } = measured.get(name) ?? {};
    const lone = scores?.loneClasses.includes(name) && h("span.note", " in one recording only");
    const cells = [[dot(timeColour(name)), h("bdi", name), lone], seconds ? number(seconds) : "–", percent(recall), percent(precision), events ? `${found} of ${events}` : "–"];
    return [...cells, setControls({ title: name, kind: "class", isOfTime: true })];
  };
  const names = app.state.recordingClasses ?? [...measured.keys()];
  return section(
    "Classes in recordings",
    scores && `Scored ${scores.protocol}. ${scores.caveat}`,
    h(
      ".card.timed",
      !scores?.beatsBaseline && trust({ scores, hasModel }),
      scores && figures([["Time right", percent(scores.accuracy)], [`Always “${scores.commonest}”`, percent(scores.baseline)], ["Mean recall", percent(scores.mean_recall)], ["Segments, F1@25", percent(scores.f1_at_25)]]),
      names.length > 0 && table(["Class", "Seconds", "Recall", "Precision", "Events found", ""], names.map(row)),
    ),
  );
}

// Rows are `{ actual, predicted, clips }`.
function confusion(rows) {
  const totals = new Map();
  for (const { actual, clips } of rows) totals.set(actual, (totals.get(actual) ?? 0) + clips);
  const actuals = [...totals.keys()].sort();
  const columns = [...new Set([...actuals, ...rows.map((row) => row.predicted).sort()])];
  // The root of its share of the row keeps a rare mistake visible.
  const strength = (row) => Math.sqrt(row.clips / totals.get(row.actual));
  const mistakes = rows.filter((row) => row.actual !== row.predicted).sort((a, b) => b.clips - a.clips).slice(0, MAX_MISTAKES);
  let matrix;
  if (columns.length <= MAX_MATRIX_CELLS) {
    const cell = (actual, predicted) => {
      const row = rows.find((each) => each.actual === actual && each.predicted === predicted);
      return row ? h(`td.${actual === predicted ? "right" : "wrong"}${strength(row) > 0.65 ? ".strong" : ""}`, { "--strength": strength(row) }, number(row.clips)) : h("td.none");
    };
    const name = (scope) => (text) => h("th", { scope, title: text }, h("span", text));
    matrix = h("table.matrix", h("tr", h("td"), columns.map(name("col"))), actuals.map((actual) => h("tr", name("row")(actual), columns.map((predicted) => cell(actual, predicted)))));
  } else {
    matrix = h("canvas.matrix", { width: columns.length, height: actuals.length, role: "img", "aria-label": `Confusion matrix of ${actuals.length} classes` });
    const context = matrix.getContext("2d");
    for (const row of rows) {
      Object.assign(context, { fillStyle: row.actual === row.predicted ? PALETTE[0] : PALETTE[7], globalAlpha: strength(row) });
      context.fillRect(columns.indexOf(row.predicted), actuals.indexOf(row.actual), 1, 1);
    }
  }
  const list = mistakes.length > 0 && table(["True class", "Mistaken for", "Clips"], mistakes.map((row) => [row.actual, row.predicted, number(row.clips)]));
  return h(".confusion", h("figure", matrix, h("figcaption.faint", "Rows are true classes, and columns are predictions.")), list);
}

function runScores(scores) {
  const total = scores.confusion.reduce((sum, row) => sum + row.clips, 0);
  const note = `On ${counted(total, "held-out clip")}. ${scores.byOracle ? "For these figures an oracle named the clusters from the hidden labels, in your place." : ""}`;
  const methods = ({ title, captions, rows, matrices }) => {
    const details = matrices.filter(([, cells]) => cells.length).map(([method, cells]) => h("details", h("summary", "Confusion matrix of ", h("code", method)), confusion(cells)));
    return section(title, null, h(".card", table(["Method", ...captions], rows), details));
  };
  return [total > 0 && section("The open-world loop", note, h(".card.loop", figures(scores.figures), confusion(scores.confusion))), scores.tables.map(methods)];
}

views.scores = async () => {
  const [estimates, time] = await Promise.all([app.state.counts && get("estimates"), app.state.recordings && get("recordings")]);
  const note = "A check is a labelled clip, judged without the labels of its group. A mistake counts against both classes. Corrections make the estimate cautious, and spot checks make it fair.";
  return [
    heading(isLive ? "Estimates" : "Scores", isLive && "Stop when the classes that matter to you are good, or when more labels no longer raise them."),
    !isLive && runScores(await get("scores")),
    estimates && section("Classes of clips", note, estimates.length ? estimateTable(estimates) : empty("No class yet")),
    time ? timelineScores(time) : null,
  ];
};

views.skipped = async () => {
  const { skipped, skippedCount } = app.state;
  const note = `${counted(skippedCount, "video")} could not be read.${skippedCount > skipped.length ? ` These are the first ${skipped.length}.` : ""}`;
  return [heading("Skipped", note), h(".card.skipped", table(["File", "Reason"], skipped.map((each) => [each.path, each.reason])))];
};
