// Playing a video that the server hands out in pieces, on the recording's own clock.
const KEPT_PIECES = 8;

class Player {
  // `onTime` hears of each change of `time`. With `loops` it starts again at the end.
  constructor(key, { loops = false, onTime = () => {} } = {}) {
    Object.assign(this, { key, loops, onTime, time: 0, piece: -1, isPlaying: false, isSeeking: false, turn: 0, range: null });
    this.pieces = new Map();
    this.video = h("video", { playsinline: true, onclick: () => this.toggle(), onended: () => this.next() });
    this.video.muted = true;
    this.notice = h("p.notice", "Loading…");
    this.screen = h(".screen", this.video, this.notice);
    this.button = button("", () => this.toggle(), { class: "transport", "aria-label": "Play or pause" });
    this.clock = h("span.clock");
    this.speed = h("select", { "aria-label": "Speed", onchange: () => this.applySpeed() }, [0.25, 0.5, 1, 2, 4, 8].map((rate) => h("option", { value: rate, selected: rate === 1 }, `${rate}×`)));
    this.edges = request(`media/${key}/pieces`).then((response) => response.json());
    const follow = () => {
      if (this.isClosed) return;
      if (this.isPlaying && !this.isSeeking && this.known) this.show(this.known[this.piece] + this.video.currentTime);
      if (this.isPlaying && !this.isSeeking && this.range && this.time >= this.range[1]) this.seek(this.range[0]);
      requestAnimationFrame(follow);
    };
    follow();
  }

  fetchPiece(number) {
    if (!this.pieces.has(number)) {
      const blob = request(`media/${this.key}/pieces/${number}`).then((response) => response.blob());
      blob.catch(() => this.pieces.delete(number));
      this.pieces.set(number, blob);
      if (this.pieces.size > KEPT_PIECES) this.pieces.delete(this.pieces.keys().next().value);
    }
    return this.pieces.get(number);
  }

  async seek(seconds) {
    const turn = ++this.turn;
    this.isSeeking = true;
    try {
      const edges = (this.known = await this.edges);
      this.show(clamp(seconds, edges[0], edges.at(-1)));
      const number = Math.min(edges.findLastIndex((edge) => edge <= this.time), edges.length - 2);
      if (number !== this.piece) {
        this.video.pause();
        // A drag passes many pieces, and only the one where it rests is worth making.
        if (this.piece >= 0 && !this.pieces.has(number)) await new Promise((resolve) => setTimeout(resolve, 120));
        const blob = turn === this.turn && (await this.fetchPiece(number));
        if (turn !== this.turn) return;
        URL.revokeObjectURL(this.video.src);
        [this.video.src, this.piece] = [URL.createObjectURL(blob), number];
        if (number + 2 < edges.length) this.fetchPiece(number + 1);
      }
      this.video.currentTime = this.time - edges[number];
      this.notice.textContent = "";
      this.isSeeking = false;
      this.toggle(this.isPlaying);
    } catch (error) {
      if (turn !== this.turn) return;
      this.notice.textContent = `This part cannot be played: ${error.message}`;
      // Playing goes on past a pause or a damaged part.
      const ahead = this.isPlaying && !this.range && this.known?.slice(0, -1).find((edge) => edge > this.time);
      if (ahead) this.seek(ahead);
      else this.toggle(false);
    }
  }

  next() {
    if (this.isSeeking) return;
    if (this.piece + 2 < this.known.length) this.seek(this.known[this.piece + 1]);
    else if (this.range || this.loops) this.seek(this.range?.[0] ?? 0);
    else this.toggle(false);
  }

  toggle(isPlaying = !this.isPlaying) {
    this.isPlaying = isPlaying;
    this.button.classList.toggle("playing", isPlaying);
    this.applySpeed();
    if (!isPlaying) this.video.pause();
    // A seek may cut in before playing has begun, which is no failure.
    else if (!this.isSeeking) this.video.play().catch(() => {});
  }

  applySpeed() {
    this.video.playbackRate = this.video.defaultPlaybackRate = Number(this.speed.value);
  }

  show(seconds) {
    this.time = seconds;
    this.clock.textContent = `${clock(seconds, 1)} / ${clock(this.known.at(-1), 1)}`;
    this.onTime(seconds);
  }

  close() {
    this.isClosed = true;
    this.turn++;
    this.video.pause();
    URL.revokeObjectURL(this.video.src);
  }
}

// One clip at full size, with the way to the next. A label moves on to that.
function openViewer(figure) {
  const [dialog, clips] = [$("#viewer"), tiles().map((each) => clipOfTile.get(each)).filter((clip) => !clip.recording)];
  let [at, player] = [clips.indexOf(clipOfTile.get(figure)), null];

  async function show(place) {
    at = clamp(place, 0, clips.length - 1);
    const { key, origin } = clips[at];
    const slider = h("input", { type: "range", min: 0, max: 1, step: "any", value: 0, "aria-label": "Time" });
    const share = (seconds) => (seconds - player.known[0]) / (player.known.at(-1) - player.known[0]);
    player?.close();
    player = new Player(key, { loops: true, onTime: (seconds) => (slider.value = share(seconds)) });
    slider.oninput = () => player.seek(player.known[0] + slider.value * (player.known.at(-1) - player.known[0]));
    const label = h("span", chip(clips[at]));
    fill(
      dialog,
      h("header", label, h("p.path", h("bdi", clips[at].caption)), button("×", () => dialog.close(), { class: "quiet close", "aria-label": "Close" })),
      player.screen,
      h(".controls", player.button, player.clock, slider, player.speed, button("←", () => show(at - 1), { disabled: at === 0, "aria-label": "Previous clip" }),
        h("span.faint", `${at + 1} of ${clips.length}`), button("→", () => show(at + 1), { disabled: at === clips.length - 1, "aria-label": "Next clip" })),
      origin !== "held-out" && [h(".controls", labelControls({ keys: () => [key], after: () => dialog.open && clips[at].key === key && show(at + 1) })), h(".controls.change", changeSummary())],
    );
    dialog.focus();
    player.isPlaying = true;
    player.seek(0);
    if (origin !== "held-out") fill(label, chip((await get("clips", { source: "keys", q: key })).clips[0]));
  }

  dialog.onclose = () => {
    player.close();
    fill(dialog);
    tiles().find((each) => each.dataset.key === clips[at].key)?.focus();
  };
  dialog.handleKey = (event) => {
    if (event.key === "ArrowLeft" || event.key === "ArrowRight") show(at + (event.key === "ArrowLeft" ? -1 : 1));
    else if (event.key === " ") player.toggle();
    else return labelKey(event, dialog);
    return true;
  };
  dialog.tabIndex = -1;
  if (!dialog.open) dialog.showModal();
  show(at);
}
