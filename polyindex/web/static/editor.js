// The query shown back as notes that can be heard and edited.
import { latestOnly } from "./api.js";
import { clamp, drag, fill, h, isTaken, percent } from "./dom.js";
import { count, pitchName, withoutOctave } from "./format.js";
import { extent, rowsToNotes, widened } from "./notes.js";
import { BEAT, chordText } from "./recorder.js";
import { makeCursor } from "./roll.js";
import { press } from "./sound.js";
import { engrave, markSounding, ONE_LINE, showsStaves } from "./staff.js";

const NOTE_WIDTH = 24; // pixels for the average note at least; a longer melody scrolls
const MAX_SHOWN = 400;
const [LEAST_ZOOM, MOST_ZOOM] = [0.8, 1.4]; // of notation, to fill the height
const STAFF_STEP = 3; // pixels that a semitone takes on the staff

/** A fraction for a tuplet, whose decimals would not end. */
function lengthText(length) {
  const isWhole = (number) => Math.abs(number - Math.round(number)) < 1e-4;
  const divisor = !isWhole(length * 64) && [3, 6, 7, 9, 12, 24].find((tried) => isWhole(length * tried));
  return divisor ? `${Math.round(length * divisor)}/${divisor}` : Number(length.toFixed(5));
}

export class Editor {
  notes = [];
  #picked = -1;
  #step; // pixels of dragging for a semitone
  #latest = latestOnly();

  /** `onEdit` is given the text of the edited melody, and whether it `guessesLengths`. */
  constructor(element, onEdit) {
    Object.assign(this, { element, onEdit, cursor: makeCursor(() => this.box) });
    element.addEventListener("pointerdown", (event) => this.#grab(event));
    element.addEventListener("keydown", (event) => this.#key(event));
    element.addEventListener("blur", () => this.#pick(-1));
    addEventListener("viewchange", () => this.#draw());
    this.show(null);
  }

  onTime = (time) => {
    if (this.cursor.isConnected) this.cursor.onTime(time);
    markSounding(this.element, this.notes, time);
  };

  /** Show a melody from the API, or null. If it is undefined, the last one stays, dimmed. */
  async show(melody) {
    this.element.classList.toggle("stale", melody === undefined);
    if (melody === undefined) return;
    const notes = rowsToNotes(melody?.notes ?? []);
    for (const [at, note] of notes.entries())
      Object.assign(note, { index: at, given: { pitch: note.pitch, name: melody.names[at] } });
    const hasGrown = notes.length === this.notes.length + 1;
    Object.assign(this, { notes, melody, hasRhythm: melody?.has_rhythm });
    await this.#draw();
    if (hasGrown) this.element.scrollLeft = this.element.scrollWidth;
  }

  /** A note keeps its spelling until it moves, and has an octave only if the query does. */
  #name({ pitch, given }) {
    const name = pitch === given.pitch ? given.name : pitchName(pitch, this.melody.text);
    return this.melody.has_octaves ? name : withoutOctave(name);
  }

  /** The notes as melody text. */
  text() {
    const length = (seconds) => (this.hasRhythm ? `:${lengthText(seconds / BEAT)}` : "");
    const chords = [...Map.groupBy(this.notes, ({ onset }) => onset).values()];
    const words = chords.flatMap((chord, at) => {
      const { onset, duration } = chord[0];
      const rest = (chords[at + 1]?.[0].onset ?? 0) - onset - duration;
      const names = chord.map((note) => this.#name(note));
      const name = chordText(names) + length(duration);
      return this.hasRhythm && rest > 0.005 ? [name, `r${length(rest)}`] : [name];
    });
    return words.join(" ");
  }

  async #draw(pitches) {
    this.#latest.cancel();
    if (!this.notes.length)
      return fill(this.element, h("p.faint", null, "Play the piano, type notes, or drop a file"));
    const isEngraved = showsStaves() && !this.melody.is_contour;
    const asked = isEngraved && { q: this.text(), notation: "notes", width: ONE_LINE };
    const engraving = asked && (await this.#latest(engrave(asked).catch(() => null)));
    const shown = engraving ? this.#drawStaff(engraving.svg) : this.#drawRoll(pitches);
    if (shown < this.notes.length)
      this.element.append(h("p.faint", null, `and ${count(this.notes.length - shown, "more note")}`));
    this.#pick(this.#picked);
  }

  /** What is grabbed to move a note. A Parsons code's pitches are made up, so they are not named. */
  #block(at, style) {
    if (this.melody.is_contour) return h("div.block", { "data-at": at, style });
    const name = this.#name(this.notes[at]).replaceAll("#", "♯").replaceAll("b", "♭");
    return h("div.block", { "data-at": at, title: name, style }, h("span", null, withoutOctave(name)));
  }

  /** Each of these two returns the number of notes that it has drawn. */
  #drawRoll(pitches) {
    const notes = this.notes.slice(0, MAX_SHOWN);
    this.box = { ...widened(extent(notes), 1, 10), ...pitches };
    const { start, end, low, high } = this.box;
    const span = (end - start) * Math.max(8 / notes.length, 1);
    this.box.end = start + span;
    const blocks = notes.map(({ onset, pitch, duration }, at) =>
      this.#block(at, {
        left: percent((onset - start) / span),
        width: percent(duration / span),
        top: percent((high - pitch) / (high - low)),
      }),
    );
    const sheet = h(
      "div.sheet",
      { style: { "min-width": `${notes.length * NOTE_WIDTH}px` } },
      blocks,
      this.cursor,
    );
    fill(this.element, sheet);
    this.#step = sheet.clientHeight / (high - low);
    return notes.length;
  }

  #drawStaff(svg) {
    const [width, height] = [svg.width, svg.height].map(({ baseVal }) => baseVal.value);
    const room = Math.min((this.element.offsetHeight - 12) / height, (this.element.clientWidth - 24) / width);
    const zoom = clamp(room, LEAST_ZOOM, MOST_ZOOM);
    Object.assign(svg.style, { width: `${zoom * width}px`, height: `${zoom * height}px` });
    const sheet = h("div.sheet.engraved", null, svg);
    fill(this.element, sheet);
    const corner = sheet.getBoundingClientRect();
    const blocks = [
      ...Map.groupBy(svg.querySelectorAll("g.note[data-index]"), ({ dataset }) => Number(dataset.index)),
    ]
      .filter(([at]) => this.notes[at])
      .sort(([a], [b]) => a - b)
      .map(([at, [note]]) => {
        const { x, y, width, height } = (note.querySelector(".notehead") ?? note).getBoundingClientRect();
        return this.#block(at, {
          left: `${x + width / 2 - corner.x}px`,
          top: `${y + height / 2 - corner.y}px`,
        });
      });
    sheet.append(...blocks);
    this.#step = STAFF_STEP;
    return blocks.length;
  }

  #pick(at) {
    this.#picked = Math.min(at, this.notes.length - 1);
    this.element.querySelector(".picked")?.classList.remove("picked");
    const block = this.element.querySelector(`[data-at="${this.#picked}"]`);
    block?.classList.add("picked");
    block?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  #sound() {
    setTimeout(press(this.notes[this.#picked].pitch), 250);
  }

  #grab(event) {
    const block = event.target.closest(".block");
    if (!block) return;
    this.#pick(Number(block.dataset.at));
    this.#sound();
    const [at, step, pitches] = [
      this.#picked,
      this.#step,
      this.box && { low: this.box.low, high: this.box.high },
    ];
    const original = this.notes[at].pitch;
    const move = ({ clientY }) => {
      const pitch = clamp(original + Math.round((event.clientY - clientY) / step), 0, 127);
      if (pitch === this.notes[at].pitch) return;
      this.notes[at].pitch = pitch;
      this.#draw(pitches);
      this.#sound();
    };
    drag(this.element, event, move, () => this.notes[at].pitch !== original && this.onEdit(this.text()));
  }

  #key(event) {
    if (!this.notes.length || this.element.matches(".stale") || isTaken(event)) return;
    const sideways = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const upwards = { ArrowDown: -1, ArrowUp: 1 }[event.key];
    const stretch = { "-": 0.5, "+": 2, "=": 2, ".": 1.5, Delete: 0, Backspace: 0 }[event.key];
    const [note, hadRhythm] = [this.notes[this.#picked], this.hasRhythm];
    if (sideways) this.#pick(Math.max(this.#picked + sideways, 0));
    else if (note && upwards) note.pitch = clamp(note.pitch + upwards * (event.shiftKey ? 12 : 1), 0, 127);
    else if (note && stretch !== undefined) this.#stretch(note, stretch);
    else return;
    event.preventDefault();
    if (sideways || upwards) this.#sound();
    if (sideways) return;
    this.#draw();
    this.onEdit(this.text(), { guessesLengths: this.hasRhythm && !hadRhythm });
  }

  /** Change the length of a note's chord, and move the later ones to suit. A note of no length goes. */
  #stretch(note, factor) {
    const chord = this.notes.filter(({ onset }) => onset === note.onset);
    if (factor || chord.length === 1) {
      for (const later of this.notes)
        if (later.onset > note.onset) later.onset += note.duration * (factor - 1);
      for (const member of chord) member.duration *= factor;
    }
    if (factor) this.hasRhythm = true;
    else this.notes.splice(this.#picked, 1);
  }
}
