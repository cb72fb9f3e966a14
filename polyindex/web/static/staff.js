// Staff notation, which the server engraves, and the switch between it and piano rolls.
import { api } from "./api.js";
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
export async function engrave(asked) {
  const { svg, remarks } = await (asked.q ? api("engraving", asked) : api("engraving", {}, asked));
  const { documentElement } = new DOMParser().parseFromString(svg, "image/svg+xml");
  return { svg: document.adoptNode(documentElement), remarks };
}

/** Mark the drawn notes that sound at a time. `notes` have the `index` that the drawing knows them by. */
export function markSounding(element, notes, time) {
  const isSounding = ({ onset, duration }) =>
    time !== null && onset <= time && time < onset + Math.max(duration, 0.1);
  const sounding = new Set(notes.filter(isSounding).map(({ index }) => String(index)));
  for (const note of element.querySelectorAll("g.note"))
    note.classList.toggle("sounding", sounding.has(note.dataset.index));
}

/**
 * Notation that stands in for a `roll` while the switch says so, and is engraved once it nears the window.
 * Its lines fit its width, unless `asked` has one. `decorate` is given each drawing.
 */
export function staffOrRoll(roll, asked, { notes = [], decorate, hasRemarks = true } = {}) {
  const staff = h("div.staff", { "aria-busy": true });
  const both = h("div.views", null, staff, roll);
  let [width, whole] = [0, false];

  async function draw() {
    const mine = width;
    try {
      const { svg, remarks } = await engrave({ width: clamp(width, 200, ONE_LINE), whole, ...asked });
      if (mine !== width) return;
      decorate?.(svg);
      const isCut = !whole && remarks.some((remark) => /\d/.test(remark));
      const more = isCut && h("button.field", { onclick: showWhole }, "Engrave all");
      fill(
        staff,
        h("div.lines", null, svg),
        hasRemarks && remarks.length && h("p.hint", null, remarks.join(" "), more),
      );
      if (svg.width.baseVal.value > width + STEP) scrollToMatch(svg);
    } catch (error) {
      fill(staff, h("p.hint", null, `No notation: ${error.message}`));
      both.classList.add("with-roll");
    }
    staff.ariaBusy = null;
  }

  function showWhole() {
    whole = true;
    return draw();
  }

  function fit() {
    if (!staff.clientWidth || (width && (asked.width || Math.abs(staff.clientWidth - width) < STEP))) return;
    width = staff.clientWidth;
    draw();
  }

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
function scrollToMatch(svg) {
  const first = svg.querySelector(".matched")?.getBoundingClientRect();
  const lines = svg.parentNode.getBoundingClientRect();
  if (first?.x > lines.x + lines.width / 2) svg.parentNode.scrollLeft = first.x - lines.x - lines.width / 4;
}

/** A theme as one line of notation. */
export const themeStaff = (roll, { piece, stamp, indices, notes }, hasRemarks) =>
  staffOrRoll(
    roll,
    { id: piece, stamp, indices, alone: true, width: ONE_LINE },
    { notes: notes.map((note, at) => ({ ...note, index: indices[at] })), hasRemarks },
  );
