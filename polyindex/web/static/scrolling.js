// Back returns to the same place. The browser cannot do it, since content comes later and changes height.
const LANDMARKS = ".hit, .tile, tbody tr, .lane";
const REST = 150; // milliseconds after the last scroll; browsers limit how often history may be written
const HOLD = 5000; // milliseconds
const SLACK = 40; // pixels by which a landmark may have left the window
const PLACING = ["wheel", "pointerdown", "keydown", "popstate"]; // events that end the holding of a position

let timer;
let isRestored = false; // until then, the position is not that of the address
let holding;

const landmarks = () => [...document.querySelectorAll(LANDMARKS)];

export function saveScroll() {
  clearTimeout(timer);
  if (!isRestored) return;
  const tops = landmarks().map((element) => element.getBoundingClientRect().top);
  const at = tops[0] < 0 ? tops.findIndex((top) => top > -SLACK) : -1;
  history.replaceState({ at, top: tops[at], scrollY }, "");
}

/** Call this once the content of the address is there. Only after a return is there a position to restore. */
export function restoreScroll(hasReturned = true) {
  const { at, top, scrollY } = (hasReturned && history.state) || {};
  const landmark = landmarks()[at];
  holding?.disconnect();
  if (landmark) hold(landmark, top);
  else if (scrollY !== undefined) scrollTo(0, scrollY);
  isRestored = true;
}

/** Keep an element in its place while the notation above it arrives, until the user takes over. */
function hold(landmark, top) {
  holding = new ResizeObserver(
    () => landmark.isConnected && scrollBy(0, landmark.getBoundingClientRect().top - top),
  );
  holding.observe(document.body);
  setTimeout((held) => held.disconnect(), HOLD, holding); // dragging the scroll bar fires none of those events
}

history.scrollRestoration = "manual";
for (const type of PLACING) addEventListener(type, () => holding?.disconnect(), { passive: true });
addEventListener("scroll", () => {
  clearTimeout(timer);
  timer = setTimeout(saveScroll, REST);
});
addEventListener("click", ({ target }) => target.closest("a") && saveScroll(), { capture: true });
addEventListener("popstate", () => {
  clearTimeout(timer);
  isRestored = false;
});
