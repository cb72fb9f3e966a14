// Back returns to the same place. The browser cannot do it, since content comes later and changes height.
const LANDMARKS = ".hit, .tile, tbody tr, .lane";
const REST = 150; // milliseconds after the last scroll; browsers limit how often history may be written

let timer;
let isRestored = false; // until then, the position is not that of the address

const landmarks = () => [...document.querySelectorAll(LANDMARKS)];

export function saveScroll() {
  clearTimeout(timer);
  if (!isRestored) return;
  const all = landmarks();
  const at = all.findIndex((element) => element.getBoundingClientRect().bottom > 0);
  const top = all[at]?.getBoundingClientRect().top;
  history.replaceState({ at: top <= 0 ? at : -1, top, scrollY }, "");
}

/** Call this once the content of the address is there. Only after a return is there a position to restore. */
export function restoreScroll(hasReturned = true) {
  const { at, top, scrollY } = (hasReturned && history.state) || {};
  const landmark = landmarks()[at];
  if (landmark) scrollBy(0, landmark.getBoundingClientRect().top - top);
  else if (scrollY !== undefined) scrollTo(0, scrollY);
  isRestored = true;
}

history.scrollRestoration = "manual";
addEventListener("scroll", () => {
  clearTimeout(timer);
  timer = setTimeout(saveScroll, REST);
});
addEventListener("click", ({ target }) => target.closest("a") && saveScroll(), { capture: true });
addEventListener("popstate", () => {
  clearTimeout(timer);
  isRestored = false;
});
