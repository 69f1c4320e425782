// Spans of a recording as coloured bars: what is labelled above, and what is predicted below.
const DOUBT = 0.5;
const MIN_WINDOW_SECONDS = 5;
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400];
const isDoubtful = ([, , label, confidence]) => label === "unknown" || (confidence > 0 && confidence < DOUBT);
const spanName = (label) => (label === "(ignore)" ? "left out" : label);

// On a canvas, since a day's recording has thousands. `from` and `to` are the seconds at its edges.
function drawLane(canvas, layers, from, to) {
  const [width, height, context] = [canvas.clientWidth, canvas.clientHeight, canvas.getContext("2d")];
  const style = getComputedStyle(canvas);
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  context.scale(devicePixelRatio, devicePixelRatio);
  context.textBaseline = "middle";
  for (const [origin, spans] of layers) {
    context.font = `${origin === "inferred" ? "italic" : "600"} 11px ${style.fontFamily}`;
    for (const span of spans.filter(([start, end]) => end > from && start < to)) {
      const [left, right] = span.slice(0, 2).map((seconds) => clamp(((seconds - from) / (to - from)) * width, 0, width));
      const [size, tint] = [Math.max(right - left - 1, origin === "you" ? 7 : 1), timeColour(span[2])];
      Object.assign(context, { fillStyle: tint, globalAlpha: origin === "inferred" ? (size > 6 ? 0.28 : 0.7) : 1 });
      context.beginPath();
      context.roundRect(left, 0, size, height, 3);
      context.fill();
      Object.assign(context, { globalAlpha: 1, strokeStyle: style.color, lineWidth: 1.5 });
      if (origin === "inferred") context.fillRect(left, height - 3, size, 3);
      if (origin === "you") context.strokeRect(left + 0.75, 0.75, size - 1.5, height - 1.5);
      const text = `${origin === "you" ? "✓ " : ""}${spanName(span[2])}${origin === "inferred" && isDoubtful(span) ? "?" : ""}`;
      const fitting = [text, origin === "you" ? "✓" : ""].find((each) => context.measureText(each).width + 8 < size) ?? "";
      context.fillStyle = origin === "inferred" ? style.color : "#fff";
      context.fillText(fitting, left + 5, height / 2);
    }
  }
}

class Timeline {
  constructor(track) {
    this.window = [0, track.seconds];
    this.lanes = [h("canvas.labelled"), h("canvas.predicted")];
    [this.ruler, this.cursor, this.band] = [h(".ruler"), h(".cursor", { hidden: true }), h(".band", { hidden: true })];
    this.area = h(".lanes", this.ruler, this.lanes, this.band, this.cursor);
    this.element = h(".timeline", h(".lane-names", h("span", "Labelled"), h("span", "Predicted")), this.area);
    this.track = track;
    this.area.addEventListener("pointermove", (event) => {
      const span = this.spanAt(event);
      this.area.title = span ? `${spanName(span[2])}, ${clock(span[0], 1)} to ${clock(Math.min(span[1], track.seconds), 1)}${span[3] ? `, confidence ${percent(span[3])}` : ""}` : "";
    });
    new ResizeObserver(() => this.draw()).observe(this.area);
  }

  share(seconds) {
    return (seconds - this.window[0]) / (this.window[1] - this.window[0]);
  }

  secondsAt({ clientX }) {
    const box = this.area.getBoundingClientRect();
    return clamp(this.window[0] + ((clientX - box.left) / box.width) * (this.window[1] - this.window[0]), 0, this.track.seconds);
  }

  spanAt(event) {
    const [seconds, { said, labelled, predicted }] = [this.secondsAt(event), this.track];
    const isAbove = event.clientY < this.lanes[1].getBoundingClientRect().top;
    return (isAbove ? [...said, ...labelled] : predicted).find(([start, end]) => start <= seconds && seconds < end);
  }

  // Shows `length` seconds, with `seconds` at `share` of the width.
  look(length, seconds, share = 0.5) {
    length = Math.min(Math.max(length, MIN_WINDOW_SECONDS), this.track.seconds);
    const from = clamp(seconds - share * length, 0, this.track.seconds - length);
    this.window = [from, from + length];
    this.draw();
  }

  get length() {
    return this.window[1] - this.window[0];
  }

  draw() {
    if (!this.area.clientWidth) return;
    const [from, to] = this.window;
    drawLane(this.lanes[0], [["dataset", this.track.labelled], ["you", this.track.said]], from, to);
    drawLane(this.lanes[1], [["inferred", this.track.predicted]], from, to);
    const tick = TICK_SECONDS.find((seconds) => (seconds / this.length) * this.area.clientWidth > 70) ?? TICK_SECONDS.at(-1);
    const times = Array.from({ length: Math.ceil(this.length / tick) + 1 }, (_, at) => (Math.ceil(from / tick) + at) * tick);
    fill(this.ruler, times.filter((seconds) => this.share(seconds) < 0.97).map((seconds) => h("span", { "--at": this.share(seconds) }, clock(seconds))));
    this.mark(this.time, this.span);
  }

  mark(time, span) {
    Object.assign(this, { time, span });
    [this.cursor.hidden, this.band.hidden] = [time == null, !span];
    this.cursor.style.setProperty("--at", this.share(time));
    this.band.style.setProperty("--at", this.share(span?.[0]));
    this.band.style.setProperty("--to", this.share(span?.[1]));
  }
}

function timeLegend(tracks) {
  const names = new Set(tracks.flatMap((track) => [...track.labelled, ...track.predicted].map((span) => span[2])));
  const sorted = [...names].sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  return h("p.legend.wrap", sorted.map((name) => h("span", dot(timeColour(name)), h("bdi", spanName(name)))));
}
