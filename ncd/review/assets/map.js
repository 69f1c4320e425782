// The clips as dots. Dragging around some selects them.
const MAP_MARGIN = 36;
const MAP_REACH = 14;
const MAP_SHOWN = 60;

function isInside([x, y], outline) {
  let inside = false;
  outline.forEach(([x1, y1], at) => {
    const [x2, y2] = outline.at(at - 1);
    if (y1 > y !== y2 > y && x < x1 + ((y - y1) * (x2 - x1)) / (y2 - y1)) inside = !inside;
  });
  return inside;
}

function fitted(points, width, height) {
  const scales = [width, height].map((side, axis) => {
    const [low, high] = points.reduce(([a, b], point) => [Math.min(a, point[axis]), Math.max(b, point[axis])], [Infinity, -Infinity]);
    return (value) => side / 2 + ((value - (low + high) / 2) * (side - 2 * MAP_MARGIN)) / (high - low || 1);
  });
  return points.map((point) => point.map((value, axis) => scales[axis](value)));
}

function drawMap(canvas, map, places, outline) {
  const context = canvas.getContext("2d");
  const style = getComputedStyle(canvas);
  const [ink, paper] = [style.color, style.backgroundColor];
  [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, canvas.clientHeight * devicePixelRatio];
  context.scale(devicePixelRatio, devicePixelRatio);
  const radius = clamp(90 / Math.sqrt(places.length), 1.5, 5.5);
  const sets = new Map(app.state.sets.map((set) => [set.colour, { ...set, places: [] }]));
  places.forEach(([x, y], at) => {
    const [set, isChosen] = [sets.get(map.sets[at]), selection.has(map.keys[at])];
    set?.places.push([x, y]);
    context.globalAlpha = selection.size && !isChosen ? 0.25 : 1;
    context.fillStyle = context.strokeStyle = setColour(set);
    context.lineWidth = radius / 3;
    context.beginPath();
    context.arc(x, y, radius, 0, 2 * Math.PI);
    if (map.isSaid[at]) context.fill();
    context.stroke();
  });
  Object.assign(context, { globalAlpha: 1, font: `600 12px ${style.fontFamily}`, textAlign: "center", lineJoin: "round", lineWidth: 4, strokeStyle: paper, fillStyle: ink });
  const taken = [];
  for (const set of [...sets.values()].filter((each) => each.places.length).sort((a, b) => (a.kind === "class") - (b.kind === "class"))) {
    const [middle, y] = [0, 1].map((axis) => set.places.map((place) => place[axis]).sort((a, b) => a - b)[set.places.length >> 1]);
    const width = context.measureText(shown(set.title)).width;
    const x = clamp(middle, width / 2 + 8, canvas.clientWidth - width / 2 - 8);
    if (taken.some((other) => Math.abs(other.x - x) < (other.width + width) / 2 + 6 && Math.abs(other.y - y) < 18)) continue;
    taken.push({ x, y, width });
    context.strokeText(shown(set.title), x, y - 12);
    context.fillText(shown(set.title), x, y - 12);
  }
  Object.assign(context, { lineWidth: 1.5, strokeStyle: ink });
  context.setLineDash([4, 4]);
  context.beginPath();
  outline.forEach((point) => context.lineTo(...point));
  context.stroke();
}

views.map = async (route) => {
  const map = await get("map");
  const [canvas, tip, side] = [h("canvas", { role: "img", "aria-label": "Map of the clips" }), h(".tip", { hidden: true }), h(".side")];
  let [places, outline, turn] = [[], [], 0];
  const draw = () => drawMap(canvas, map, places, outline);
  const nearest = ({ offsetX, offsetY }) => {
    const distances = places.map(([x, y]) => Math.hypot(x - offsetX, y - offsetY));
    const best = distances.reduce((found, distance, at) => (distance < distances[found] ? at : found), 0);
    return distances[best] < MAP_REACH ? best : -1;
  };
  new ResizeObserver(() => {
    places = fitted(map.points, canvas.clientWidth, canvas.clientHeight);
    draw();
  }).observe(canvas);

  canvas.onpointermove = (event) => {
    const at = outline.length ? -1 : nearest(event);
    if (outline.length) outline.push([event.offsetX, event.offsetY]), draw();
    if ((tip.hidden = at < 0) || tip.dataset.key === map.keys[at]) return;
    const set = app.state.sets.find((each) => each.colour === map.sets[at]);
    tip.dataset.key = map.keys[at];
    fill(tip, pictureUrl(map.keys[at]) && picture(map.keys[at]), h("p", dot(setColour(set)), h("bdi", set ? shown(set.title) : "Left out")));
    const [x, y] = places[at];
    tip.style.translate = `${x > canvas.clientWidth - 220 ? x - 204 : x + 14}px ${clamp(y - 60, 8, canvas.clientHeight - 190)}px`;
  };
  canvas.onpointerleave = () => (tip.hidden = true);
  if (isLive) {
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      outline = [[event.offsetX, event.offsetY]];
    };
    canvas.onpointerup = (event) => {
      const [inside, clicked] = [map.keys.filter((_, at) => isInside(places[at], outline)), map.keys[nearest(event)]];
      outline = [];
      select([...(event.shiftKey ? selection : []), ...(inside.length || !clicked ? inside : [clicked])]);
    };
    route.onSelection = async () => {
      const [keys, mine] = [[...selection].slice(0, MAP_SHOWN), ++turn];
      draw();
      const clips = keys.length ? (await get("clips", { source: "keys", q: keys.join(",") })).clips : [];
      if (mine !== turn) return;
      fill(side, clips.length ? grid(clips) : h("p.faint.hint", "Drag around some dots to watch and label them. Hold Shift to add more."),
        selection.size > MAP_SHOWN && h("p.faint.hint", `and ${number(selection.size - MAP_SHOWN)} more`));
    };
  }
  const extent = map.keys.length < map.total ? `A sample of ${number(map.keys.length)} of the ${counted(map.total, "clip")}` : counted(map.total, "clip");
  const key = h("p.legend.faint", h("span", dot(GREY), "Labelled"), h("span", h("i.dot.ring", { "--colour": GREY }), "Model's guess"));
  return [heading("Map", `${extent}, laid out by t-SNE so that similar ones lie together.`, key), h(".map", h(".card.plot", canvas, tip), isLive && side)];
};
