// Putting the pictures in their frames. Each is stored once, however often it is shown.
function showPicture(frame, clip) {
  frame.style.setProperty("--frames", clip.frames);
  frame.querySelector("img").src = clip.url;
}

function describe(clip) {
  return clip.span ? `${clip.path}, ${clip.span}` : clip.path;
}

function setUpPreviews(clips) {
  // Hundreds of strips would fill the memory, so only those near the screen are decoded and played.
  const nearScreen = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries) {
        if (isIntersecting) showPicture(target.querySelector(".frame"), clips[target.dataset.key]);
        else target.querySelector("img").removeAttribute("src");
      }
    },
    { rootMargin: "1200px" },
  );
  for (const figure of document.querySelectorAll(".clip")) {
    figure.title = figure.querySelector("figcaption bdi").textContent = describe(clips[figure.dataset.key]);
    nearScreen.observe(figure);
  }
  document.querySelector("#play").checked = !matchMedia("(prefers-reduced-motion: reduce)").matches;
}
