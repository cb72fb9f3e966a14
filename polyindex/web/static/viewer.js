// A whole piece as a piano roll that scrolls and zooms, and in which notes can be selected.
// The canvas is only as wide as the window: it stays put while an empty strip scrolls beneath it.
import { clamp, drag, h, isTaken } from "./dom.js";
import { extent, slicer, widened } from "./notes.js";
import { keepDrawn, makeCursor, Painter } from "./roll.js";

const MAX_WIDTH = 8e6; // pixels, within what browsers can lay out
const MAX_ZOOM = 1200; // pixels a second
const FIRST_ZOOM = 45;
const [CLICK, TAP] = [4, 12]; // pixels that a mouse may move in a click, and a finger

/** Fires "view" when it scrolls or zooms, "select" when the selection changes, "seek" when `position` does, and "time" as it plays. */
export class Viewer extends EventTarget {
  selection = []; // in the piece's order
  hiddenTracks = new Set();
  #lit = [];
  #litPlace;
  #canvas = h("canvas");
  #band = h("div.band", { hidden: true });
  #cursor = makeCursor(() => this.view);
  #strip;
  #slice;
  #trackSlices;
  #seconds; // in view
  #anchor = null; // where a selection by keyboard began
  #playing = null;
  #painter;

  constructor(scroller, notes, bars) {
    super();
    const tracks = [...new Set(notes.map(({ track }) => track))].sort((a, b) => a - b);
    const box = widened(extent(notes), 2, 24);
    Object.assign(this, { scroller, notes, bars, tracks, box: { ...box, start: Math.min(box.start, 0) } });
    this.position = this.box.start;
    this.#slice = slicer(notes);
    this.#trackSlices = tracks.map((track) => slicer(notes.filter((note) => note.track === track)));
    this.pane = h("div.pane", null, this.#canvas, this.#band, this.#cursor);
    this.#strip = scroller.appendChild(h("div.strip", null, this.pane));
    const keys = h("canvas");
    scroller.before(h("div.keys", null, keys));
    keepDrawn(keys, () => new Painter(keys, this.box, true).keys());
    keepDrawn(this.#canvas, () => this.#draw());
    new ResizeObserver(() => this.#layOut(this.#seconds)).observe(scroller);
    scroller.addEventListener("scroll", () => this.#draw());
    scroller.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    scroller.addEventListener("keydown", (event) => this.#key(event));
    this.#canvas.addEventListener("pointerdown", (event) => this.#point(event));
    this.#layOut(scroller.clientWidth / FIRST_ZOOM);
    if (box.start > this.view.start + this.#seconds / 2) {
      // After a long silence or a drum solo, the first screen would be empty.
      this.position = box.start;
      this.scrollTo(box.start, 0.03);
    }
  }

  get view() {
    const start = this.box.start + (this.scroller.scrollLeft / this.scroller.clientWidth) * this.#seconds;
    return { ...this.box, start, end: start + this.#seconds };
  }

  /** The time that is being played, or else the cursor's. */
  get time() {
    return this.#playing ?? this.position;
  }

  isShown = (note) => !this.hiddenTracks.has(note.track);

  /** Options for `play`, which move the cursor and leave out the hidden tracks. */
  sounding = (notes) => ({ notes, onTime: this.onTime, isHeard: this.isShown });

  /** The notes of the tracks that are shown, between two times. */
  between(start, end) {
    return this.#slice(start, end).filter(
      (note) => note.onset + note.duration >= start && this.isShown(note),
    );
  }

  /** Zoom in by `factor`, keeping still the time that lies `share` of the way across. */
  zoom(factor, share = 0.5) {
    const still = this.view.start + share * this.#seconds;
    this.#layOut(this.#seconds / factor);
    this.scrollTo(still, share);
  }

  scrollTo(time, share) {
    this.scroller.scrollLeft = ((time - this.box.start) / this.#seconds - share) * this.scroller.clientWidth;
    this.#draw();
  }

  /** Light some notes, in the `place`th colour if one is given, and bring them into view. */
  light(notes, place) {
    const { start, end } = extent(notes);
    [this.#lit, this.#litPlace] = [notes, place];
    this.#layOut(Math.max(1.3 * (end - start), Math.min(this.#seconds, 4 * (end - start)), 8));
    this.scrollTo((start + end) / 2, 0.5);
    this.#seek(start);
  }

  showTrack(track, isShown) {
    this.hiddenTracks[isShown ? "delete" : "add"](track);
    this.select(this.selection.filter(this.isShown));
  }

  select(notes) {
    this.selection = [...new Set(notes)].sort((a, b) => a.index - b.index);
    this.#draw();
    this.dispatchEvent(new Event("select"));
  }

  /** Move the cursor for `play`, turning the page when it runs off the edge. */
  onTime = (time) => {
    const { start, end } = this.view;
    const wasInView = this.#playing === null || (this.#playing >= start && this.#playing <= end);
    this.#playing = time;
    if (time !== null && wasInView && (time > end || time < start)) this.scrollTo(time, 0.03);
    this.#cursor.onTime(this.time);
    this.dispatchEvent(new Event("time"));
  };

  #seek(time) {
    this.position = clamp(time, this.box.start, this.box.end);
    this.#cursor.onTime(this.position);
    this.dispatchEvent(new Event("seek"));
  }

  #layOut(seconds) {
    const [width, whole] = [this.scroller.clientWidth, this.box.end - this.box.start];
    this.#seconds = clamp(seconds, Math.max(width / MAX_ZOOM, (whole * width) / MAX_WIDTH), whole);
    this.#strip.style.width = `${(whole / this.#seconds) * width}px`;
    this.pane.style.width = `${width}px`;
  }

  #draw() {
    const { view } = this;
    const painter = new Painter(this.#canvas, view, true);
    this.#painter = painter;
    const { tracks: hues, lit, chosen, note: plain } = painter.colours;
    painter.grid(this.bars);
    this.tracks.forEach((track, place) => {
      if (this.hiddenTracks.has(track)) return;
      const colour = this.#lit.length ? plain : hues[place % hues.length];
      painter.notes(this.#trackSlices[place](view.start, view.end), colour);
    });
    const inView = ({ onset, duration }) => onset <= view.end && onset + duration >= view.start;
    painter.notes(
      this.#lit.filter(inView).filter(this.isShown),
      hues[this.#litPlace % hues.length] ?? lit,
      4,
    );
    painter.notes(this.selection.filter(inView), chosen, 5);
    this.#cursor.onTime(this.time);
    this.dispatchEvent(new Event("view"));
  }

  #wheel(event) {
    if (!event.ctrlKey && !event.metaKey) return; // a pinch on a touchpad also arrives as Ctrl and the wheel
    event.preventDefault();
    this.zoom(Math.exp(-clamp(event.deltaY, -40, 40) / 120), event.offsetX / this.scroller.clientWidth);
  }

  #key(event) {
    const step = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
    const factor = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 }[event.key];
    if (isTaken(event) || !(step || factor)) return;
    event.preventDefault();
    if (factor) return this.zoom(factor, clamp((this.position - this.view.start) / this.#seconds, 0, 1));
    this.#anchor = event.shiftKey ? (this.#anchor ?? this.position) : null;
    this.#seek(this.position + (step * this.#seconds) / 40);
    const share = (this.position - this.view.start) / this.#seconds;
    if (share < 0.05 || share > 0.95) this.scrollTo(this.position, clamp(share, 0.05, 0.95));
    if (!event.shiftKey) return;
    const [start, end] = [this.#anchor, this.position].sort((a, b) => a - b);
    this.select(this.between(start, end).filter(({ onset }) => onset >= start));
  }

  /** A drag selects a rectangle, a click on a note adds or removes it, and a click elsewhere seeks. */
  #point(press) {
    if (press.button) return;
    const kept = press.shiftKey ? this.selection : [];
    const { timeAt, pitchAt } = this.#painter;
    let hasMoved = false;
    const move = ({ offsetX, offsetY }) => {
      const [left, right] = [press.offsetX, offsetX].sort((a, b) => a - b);
      const [top, bottom] = [press.offsetY, offsetY].sort((a, b) => a - b);
      hasMoved ||= right - left + bottom - top > (press.pointerType === "touch" ? TAP : CLICK);
      if (!hasMoved) return;
      this.#band.hidden = false;
      Object.assign(this.#band.style, {
        left: `${left}px`,
        top: `${top}px`,
        width: `${right - left}px`,
        height: `${bottom - top}px`,
      });
      const inside = this.between(timeAt(left), timeAt(right));
      this.select([
        ...kept,
        ...inside.filter(({ pitch }) => pitch <= pitchAt(top) && pitch >= pitchAt(bottom)),
      ]);
    };
    drag(this.#canvas, press, move, ({ type }) => {
      this.#band.hidden = true;
      this.#anchor = null;
      if (!hasMoved && type === "pointerup") this.#click(press);
    });
  }

  #click({ offsetX, offsetY }) {
    const { timeAt, y, row } = this.#painter;
    const away = ({ pitch }) => Math.abs(y(pitch) + row / 2 - offsetY);
    const [note] = this.between(timeAt(offsetX - 1), timeAt(offsetX + 1)).sort((a, b) => away(a) - away(b));
    if (note && away(note) <= Math.max(row / 2, CLICK)) {
      const others = this.selection.filter((other) => other !== note);
      return this.select(others.length < this.selection.length ? others : [...others, note]);
    }
    this.#lit = [];
    this.#seek(timeAt(offsetX));
    this.#draw();
  }
}
