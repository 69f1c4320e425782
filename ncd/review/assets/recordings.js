// Uncut recordings: all of their timelines, and one under its player.
const STEP_SECONDS = 0.5;
const FIRST_WINDOW_SECONDS = 120;
const MIN_DRAG_PIXELS = 4;
// The questions are renewed only once the model has learned.
const answered = new Set();

function trust({ scores, hasModel }) {
  if (isLive && (app.state.timelines.isLearning || !app.state.timelines.round) && !hasModel) return h("p.faint.busy", "Learning");
  if (!hasModel) return h("p.faint", "No time is labelled yet, so the timelines show what recurs.");
  if (!scores) return h("p.warning", "There are too few labels to tell how good the model is.");
  const right = `Right on ${percent(scores.accuracy)} of the unseen ${scores.caveat ? "moments" : "time"}`;
  const always = ["always answering “", h("bdi", scores.commonest), `” (${percent(scores.baseline)})`];
  if (!scores.beatsBaseline) return h("p.warning", `${right}, which is no better than `, always, ". Do not rely on it yet.");
  return h("p.faint", `${right}, against `, always, ".");
}

views.recordings = async () => {
  const time = await get("recordings");
  const legend = timeLegend(time.tracks);
  const row = (track) => {
    const title = isLive ? h("a", { href: link("recording", { q: track.key }) }, h("bdi", track.caption)) : h("bdi", track.caption);
    const timeline = new Timeline(track);
    if (isLive) timeline.area.onclick = (event) => (location.hash = link("recording", { q: track.key, at: timeline.secondsAt(event).toFixed(1) }));
    return h("article.card.ethogram", h("h3", title, h("span.faint", clock(track.seconds), track.isHeldOut && " · held out")), timeline.element);
  };
  const note = !isLive && time.hasModel && "Each is predicted by a model that was trained without it.";
  return [
    h("header.heading", h("div", h("h1", "Recordings"), trust(time), note && h("p.faint", note))),
    legend,
    h(".stack", time.tracks.map(row)),
    time.tracks.length < app.state.recordings && h("p.faint.pager", `${number(time.tracks.length)} of ${counted(app.state.recordings, "recording")}.`),
  ];
};

// The player outlives a change of the labels, so this view is updated in place.
views.recording = async (route) => {
  let time = await get("recordings");
  const { q: key, start, end, at } = route.parameters;
  const find = () => time.tracks.find((track) => track.key === key);
  if (!find()) return empty("There is no such recording");
  const timeline = new Timeline(find());
  const [spanText, quick, status] = [h("b.span"), h(".quick"), h("div")];
  let span = null;

  const player = new Player(key, {
    onTime: (seconds) => {
      if (player.isPlaying && (timeline.share(seconds) > 1 || timeline.share(seconds) < 0)) timeline.look(timeline.length, seconds, 0.05);
      timeline.mark(seconds, span);
    },
  });
  const seek = (seconds) => {
    if (timeline.share(seconds) > 1 || timeline.share(seconds) < 0) timeline.look(timeline.length, seconds);
    player.seek(seconds);
  };
  // A chosen span plays in a loop, with a second on either side of a short one.
  const setSpan = (ends, plays = false) => {
    span = ends && ends[1] > ends[0] ? [ends[0], Math.min(ends[1], timeline.track.seconds)] : null;
    const around = span && span[1] - span[0] < 2 ? 1 : 0;
    player.range = span && plays ? [Math.max(span[0] - around, 0), span[1] + around] : null;
    fill(spanText, span ? `${clock(span[0], 1)} to ${clock(span[1], 1)}` : h("span.faint", "Drag on the timeline to select"));
    editing.disabled = !span;
    timeline.mark(player.time, span);
    if (player.range) seek(player.range[0]), player.toggle(true);
  };
  const jump = (spans, direction) => {
    const here = span ? span[0] : player.time;
    const sorted = spans.toSorted((a, b) => direction * (a[0] - b[0]));
    const found = sorted.find(([first]) => direction * (first - here) > 0.01) ?? sorted[0];
    if (found) setSpan(found, true);
  };
  const nextEvent = (direction) => jump(timeline.track.predicted.filter((each) => each[2] !== "idle"), direction);
  const doubts = () => {
    const asked = time.questions.filter((each) => each.recording === key).map((each) => [each.start, each.end]);
    const isOpen = ([first, last]) => !timeline.track.labelled.some((each) => each[0] <= (first + last) / 2 && (first + last) / 2 < each[1]);
    return [...asked, ...timeline.track.predicted.filter(isDoubtful)].filter(isOpen);
  };
  const nextDoubt = (direction) => jump(doubts(), direction);
  // It may lie in another recording.
  const nextQuestion = () => {
    const asked = time.questions.filter((each) => !answered.has(each.key));
    const next = asked[(asked.findIndex((each) => span && each.key === spanKey()) + 1) % asked.length];
    if (next?.recording === key) setSpan([next.start, next.end], true);
    else if (next) location.hash = link("recording", { q: next.recording, start: next.start, end: next.end });
  };
  const doubtButton = button("Next doubt", () => nextDoubt(1), { title: "In this recording. D, or Shift+D for the one before" });
  const questionButton = button("Next question", nextQuestion, { title: "The moment most worth labelling, in any recording (N)" });
  const spanKey = () => `${key}_${Math.round(1000 * span[0])}-${Math.round(1000 * span[1])}`;
  const after = ([done]) => {
    answered.add(done);
    if (span && spanKey() === done) setSpan(null);
  };
  const controls = labelControls({ keys: () => [spanKey()], after, kind: "time" });
  const editing = h("fieldset", { hidden: find().isHeldOut }, h(".controls", spanText, controls), quick);

  timeline.area.onpointerdown = (down) => {
    const [from, isScrub] = [timeline.secondsAt(down), down.target.closest(".ruler")];
    const tenth = (seconds) => Math.round(seconds * 10) / 10;
    let isDrag = false;
    timeline.area.setPointerCapture(down.pointerId);
    player.range = null;
    player.seek(from);
    timeline.area.onpointermove = (event) => {
      if (!(isDrag ||= Math.abs(event.clientX - down.clientX) > MIN_DRAG_PIXELS)) return;
      player.toggle(false);
      player.seek(timeline.secondsAt(event));
      if (!isScrub) setSpan([from, timeline.secondsAt(event)].map(tenth).sort((a, b) => a - b));
    };
    timeline.area.onpointerup = () => {
      timeline.area.onpointermove = timeline.area.onpointerup = null;
      if (!isDrag && !isScrub) setSpan(timeline.spanAt(down));
    };
  };
  timeline.area.onwheel = (event) => {
    const seconds = timeline.secondsAt(event);
    event.preventDefault();
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY) || event.shiftKey) timeline.look(timeline.length, timeline.window[0] + ((event.deltaX || event.deltaY) * timeline.length) / 800, 0);
    else timeline.look(timeline.length * Math.exp(event.deltaY / 400), seconds, timeline.share(seconds));
  };
  const zoom = (factor) => timeline.look(timeline.length * factor, player.time);

  route.handleKey = (event) => {
    const direction = event.shiftKey ? -1 : 1;
    const step = (sign) => () => ((player.range = null), seek(player.time + sign * (event.shiftKey ? 5 : STEP_SECONDS)));
    const run = {
      " ": () => player.toggle(),
      arrowleft: step(-1),
      arrowright: step(1),
      i: () => setSpan([player.time, span?.[1] > player.time ? span[1] : player.time + STEP_SECONDS]),
      o: () => setSpan([span?.[0] < player.time ? span[0] : Math.max(player.time - STEP_SECONDS, 0), player.time]),
      e: () => nextEvent(direction),
      d: () => nextDoubt(direction),
      n: nextQuestion,
      "+": () => zoom(0.5),
      "-": () => zoom(2),
      escape: () => setSpan(null),
    }[event.key.toLowerCase()];
    run?.();
    return Boolean(run) || (span !== null && labelKey(event, editing));
  };
  const show = () => {
    timeline.track = find();
    timeline.draw();
    [doubtButton.disabled, questionButton.disabled] = [!doubts().length, !time.questions.length];
    fill(status, find().isHeldOut ? h("p.faint", "It is held out for scoring, so it takes no label here.") : trust(time));
    fill(quick, digits.time.map((name, place) => name && button([h("kbd", `${place + 1}`), dot(timeColour(name)), h("bdi", name)], () => controls.labelAs(name))));
  };
  route.update = async () => {
    time = await get("recordings");
    show();
  };
  route.close = () => player.close();

  timeline.look(FIRST_WINDOW_SECONDS, Number(start ?? at ?? 0));
  setSpan(start === undefined ? null : [Number(start), Number(end)], true);
  if (!span) player.seek(Number(at ?? 0));
  show();
  return [
    h("header.heading", h("div", h("h1", h("a.faint", { href: "#recordings" }, "Recordings / "), h("bdi", find().caption)), status)),
    h(
      ".card.studio",
      player.screen,
      h(".controls", player.button, player.clock, player.speed, h("span.gap"),
        button("Next event", () => nextEvent(1), { title: "E, or Shift+E for the one before" }),
        doubtButton, questionButton,
        button("−", () => zoom(2), { "aria-label": "Zoom out" }), button("+", () => zoom(0.5), { "aria-label": "Zoom in" })),
      timeline.element,
      editing,
    ),
  ];
};

