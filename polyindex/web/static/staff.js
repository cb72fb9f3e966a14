// Staff notation, which the server engraves, and the switch between it and piano rolls.
import { api, latestOnly } from "./api.js";
import { clamp, fill, h } from "./dom.js";

const VIEWS = { staff: "Staff", roll: "Roll" };
export const ONE_LINE = 4000; // pixels: the longest line that the server engraves
const STEP = 40; // pixels; a smaller change of width is not worth engraving again

const root = document.documentElement;

/** Browsers that block storage throw at its mere mention. The choice then lasts as long as the page. */
function remembered(view) {
  try {
    if (view) localStorage.setItem("view", view);
    return localStorage.getItem("view");
  } catch {
    return view;
  }
}

root.dataset.view = remembered() === "roll" ? "roll" : "staff";

export const showsStaves = () => root.dataset.view === "staff";

/** Fill an element with the switch. It fires "viewchange" on the window. */
export function makeSwitch(element) {
  const choose = ({ target }) => {
    root.dataset.view = remembered(target.value);
    dispatchEvent(new Event("viewchange"));
  };
  const choices = Object.entries(VIEWS).map(([value, label]) => {
    const checked = value === root.dataset.view;
    return h(
      "label",
      null,
      h("input", { type: "radio", name: "view", value, checked, onchange: choose }),
      label,
    );
  });
  fill(element, choices);
}

/** The drawing and its remarks, for a query's text `q` or for some notes of the piece `id`. */
export const engrave = (asked) =>
  (asked.q ? api("engraving", asked) : api("engraving", {}, asked)).then(parsed);

function parsed({ svg, ...rest }) {
  const { documentElement } = new DOMParser().parseFromString(svg, "image/svg+xml");
  return { svg: document.adoptNode(documentElement), ...rest };
}

export const lineWidth = (pixels) => clamp(pixels, 200, ONE_LINE);

/** Mark the drawn notes that sound at a time. `notes` have the `index` that the drawing knows them by. */
export function markSounding(element, notes, time) {
  const isSounding = ({ onset, duration }) =>
    time !== null && onset <= time && time < onset + Math.max(duration, 0.1);
  const sounding = new Set(notes.filter(isSounding).map(({ index }) => String(index)));
  for (const note of element.querySelectorAll("g.note"))
    note.classList.toggle("sounding", sounding.has(note.dataset.index));
}

/**
 * Notation that stands in for a `roll` while the switch says so. Unless it is `ready`, it is engraved once it
 * nears the window. Its lines fit its width, unless `asked` has one. `decorate` is given each drawing.
 */
export function staffOrRoll(roll, asked, { notes = [], ready, decorate, hasRemarks = true } = {}) {
  const staff = h("div.staff", { "aria-busy": true });
  const both = h("div.views", null, staff, roll);
  const latest = latestOnly();
  let [width, whole] = [0, false];

  function show({ svg, remarks, is_cut }) {
    decorate?.(svg);
    const more = is_cut && !whole && h("button.field", { onclick: () => draw(true) }, "Engrave all");
    fill(
      staff,
      h("div.lines", null, svg),
      hasRemarks && remarks.length && h("p.hint", null, remarks.join(" "), more),
    );
    staff.ariaBusy = null;
  }

  async function draw(isWhole = whole) {
    whole = isWhole;
    try {
      show(await latest(engrave({ width: lineWidth(width), whole, ...asked })));
      scrollToMatch(staff);
    } catch (error) {
      fill(staff, h("p.hint", null, `No notation: ${error.message}`)).ariaBusy = null;
      both.classList.add("with-roll");
    }
  }

  function fit() {
    const [before, now] = [width, staff.clientWidth];
    if (!now || (before && (asked.width || Math.abs(now - before) < STEP))) return;
    width = now;
    if (ready && !before) scrollToMatch(staff);
    else draw();
  }

  if (ready) show(parsed(ready));
  const near = new IntersectionObserver(
    (entries) => {
      if (!entries.some(({ isIntersecting }) => isIntersecting)) return;
      near.disconnect();
      fit();
      new ResizeObserver(fit).observe(staff);
    },
    { rootMargin: "100px" },
  );
  near.observe(staff);
  both.onTime = (time) => {
    roll?.onTime(time);
    markSounding(staff, notes, time);
  };
  return both;
}

/** A crowded bar may be wider than the window. */
function scrollToMatch({ firstChild: lines }) {
  const [first, box] = [lines.querySelector(".matched"), lines].map((element) =>
    element?.getBoundingClientRect(),
  );
  if (first?.x > box.x + box.width / 2) lines.scrollLeft = first.x - box.x - box.width / 4;
}

/** A theme as one line of notation. */
export const themeStaff = (roll, { piece, stamp, indices, notes }, hasRemarks) =>
  staffOrRoll(
    roll,
    { id: piece, stamp, indices, alone: true, width: ONE_LINE },
    { notes: notes.map((note, at) => ({ ...note, index: indices[at] })), hasRemarks },
  );
