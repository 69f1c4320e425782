// Asking the server, or in the report looking up what it would have said.
const snapshot = JSON.parse($("#snapshot").textContent);
const isLive = !snapshot;
// `state` is the server's last word, and `view` what is on screen.
const app = { state: null, view: null, isReachable: true };
const views = {};

async function request(address, options) {
  let response;
  try {
    response = await fetch(address, options);
  } catch {
    throw new Error("The server does not answer, so nothing can be saved. Start ncd review again.");
  }
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: "the server failed; its terminal says why" }));
  throw new Error(error);
}

async function get(name, parameters = {}) {
  if (isLive) return (await request(`api/${name}?${new URLSearchParams(parameters)}`, { priority: "high" })).json();
  const answer = "q" in parameters ? snapshot.answers[name]?.[parameters.q] : snapshot.answers[name];
  if (!answer) throw new Error("The report does not hold this.");
  return answer;
}

// Acts go out one after another, so that a quick typist loses none. Each rejects with the reason if it is not saved.
let lastPost = Promise.resolve();
function post(name, body) {
  const send = async () => {
    const content = JSON.stringify({ revision: app.state.revision, ...body });
    document.body.classList.add("saving");
    try {
      const response = await request(`api/${name}`, { method: "POST", headers: { "Content-Type": "application/json" }, body: content });
      app.state = await response.json();
    } finally {
      document.body.classList.remove("saving");
    }
  };
  return (lastPost = lastPost.then(send, send));
}

// `after` is told the act's keys once it is saved, and before the page is drawn again.
async function act(body, after) {
  await post("act", body);
  after?.(body.keys);
  await redraw();
}

const pictureUrl = (key) => (isLive ? `media/${key}/preview` : snapshot.pictures[key]);
const setOf = (title) => app.state.sets.find((set) => set.title === title);
const setsOfKind = (kind) => app.state.sets.filter((set) => set.kind === kind);
const setColour = (set) => (set && set.kind !== "aside" ? colour(set.colour) : GREY);

// A name in recordings has its clips' colour, if it has any, and keeps it while other names come and go.
const timeColours = new Map([["idle", "#a3a9b6"], ["unknown", "#3a3e49"], ["(ignore)", GREY]]);
function timeColour(name) {
  // Clusters give way to names, and leave them their colours.
  if (/^cluster \d+$/.test(name)) return colour(Number(name.slice(8)) - 1);
  if (!timeColours.has(name)) {
    const taken = new Set([...timeColours.values(), ...app.state.sets.map(setColour)]);
    let index = 0;
    while (taken.has(colour(index)) && index < 100) index++;
    timeColours.set(name, setOf(name) ? setColour(setOf(name)) : colour(index));
  }
  return timeColours.get(name);
}
