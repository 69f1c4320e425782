const labels = new Labels(JSON.parse(document.querySelector("#data").textContent));
const showStatus = setUpSaving(labels);

function refresh() {
  showLabels(labels);
  showCaptions(labels);
  showStatus();
}

setUpPreviews(labels.data.clips);
setUpClusterControls(labels, refresh);
setUpClipControls(labels, refresh);
setUpSuggestedNames(labels);
setUpMap(labels);
refresh();
