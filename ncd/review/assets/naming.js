// The controls that change the labels, and saving them.
function setUpClusterControls(labels, changed) {
  for (const card of document.querySelectorAll(".cluster")) {
    const at = Number(card.dataset.cluster);
    const [box, ignore] = [card.querySelector(".name"), card.querySelector(".ignore")];
    ignore.checked = box.disabled = labels.clusterNames[at] === labels.data.ignored;
    box.value = ignore.checked ? "" : labels.clusterNames[at];
    box.oninput = ignore.onchange = () => {
      box.disabled = ignore.checked;
      labels.clusterNames[at] = ignore.checked ? labels.data.ignored : box.value.trim();
      changed();
    };
  }
}

function setUpClipControls(labels, changed) {
  for (const figure of document.querySelectorAll(".clip")) {
    const key = figure.dataset.key;
    figure.querySelector("input").oninput = (event) => {
      labels.own.set(key, event.target.value.trim());
      changed();
    };
    figure.querySelector(".leave-out").onclick = () => {
      if (!labels.leftOut.delete(key)) labels.leftOut.add(key);
      changed();
    };
  }
}

function outcome(labels, at) {
  const name = labels.clusterNames[at];
  if (name === labels.data.ignored) return "Left out of the model";
  if (labels.data.known.includes(name)) return "Joins that known class";
  const namesakes = labels.clusterNames.flatMap((other, number) => (other === name && number !== at ? [number + 1] : []));
  return name && namesakes.length ? `Merges with cluster ${namesakes.join(", ")}` : "";
}

function showLabels(labels) {
  for (const card of document.querySelectorAll(".cluster")) {
    card.querySelector(".outcome").textContent = outcome(labels, Number(card.dataset.cluster));
  }
  const byClip = labels.byClip();
  for (const figure of document.querySelectorAll(".clip")) {
    const [key, box] = [figure.dataset.key, figure.querySelector("input")];
    box.disabled = labels.leftOut.has(key);
    if (box !== document.activeElement) box.value = box.disabled ? "" : (labels.own.get(key) ?? "");
    box.placeholder = box.disabled ? "left out" : byClip.get(key) || "label this clip";
    figure.classList.toggle("has-label", Boolean(byClip.get(key)));
    figure.querySelector(".leave-out").setAttribute("aria-pressed", box.disabled);
  }
}

function setUpSuggestedNames(labels) {
  // Filled on focus, since a list that followed the typing would suggest the half-typed name.
  document.addEventListener("focusin", () => {
    document.querySelector("#names").replaceChildren(...labels.names().map((name) => new Option("", name)));
  });
}

// Returns a function that shows whether there is anything to save.
function setUpSaving(labels) {
  const status = document.querySelector("#status");
  let saved = labels.csv();
  let savedMessage = "";
  const isUnsaved = () => labels.csv() !== saved;
  const showStatus = () => {
    status.textContent = status.classList.toggle("unsaved", isUnsaved()) ? "Unsaved names" : savedMessage;
  };
  document.querySelector("#save").onclick = () => {
    saved = labels.csv();
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([saved], { type: "text/csv;charset=utf-8" }));
    link.download = labels.data.fileName;
    link.click();
    savedMessage = "Downloaded. Move it into your project and run dvc repro";
    showStatus();
  };
  addEventListener("beforeunload", (event) => {
    if (isUnsaved()) event.preventDefault();
  });
  return showStatus;
}
