// The map's captions and tooltip.
const MAX_CAPTION_LETTERS = 18;
const TOOLTIP_GAP = 14;

function showCaptions(labels) {
  for (const caption of document.querySelectorAll("#map text")) {
    const letters = [...labels.componentName(Number(caption.dataset.component))];
    caption.textContent = letters.slice(0, MAX_CAPTION_LETTERS).join("") + (letters[MAX_CAPTION_LETTERS] ? "…" : "");
  }
}

function setUpMap(labels) {
  const tooltip = document.querySelector("#tooltip");
  for (const dot of document.querySelectorAll("#map circle")) {
    const component = Number(dot.dataset.component);
    dot.onpointerenter = ({ clientX, clientY }) => {
      const clip = labels.data.clips[dot.dataset.key];
      showPicture(tooltip.querySelector(".frame"), clip);
      tooltip.querySelector("b").textContent = labels.componentName(component);
      tooltip.querySelector("span").textContent = describe(clip);
      tooltip.hidden = false;
      const beside = (pointer, size, room) =>
        pointer + TOOLTIP_GAP + size < room ? pointer + TOOLTIP_GAP : Math.max(pointer - TOOLTIP_GAP - size, 0);
      tooltip.style.left = `${beside(clientX, tooltip.offsetWidth, document.documentElement.clientWidth)}px`;
      tooltip.style.top = `${beside(clientY, tooltip.offsetHeight, innerHeight)}px`;
    };
    dot.onpointerleave = () => (tooltip.hidden = true);
    dot.onclick = () => document.querySelector(`#component-${component}`)?.scrollIntoView({ block: "center" });
  }
}
