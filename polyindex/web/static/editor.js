// The query shown back as notes that can be heard and edited.
import { clamp, drag, fill, h, isTaken, percent } from "./dom.js";
import { count, pitchName, withoutOctave } from "./format.js";
import { extent, rowsToNotes, widened } from "./notes.js";
import { BEAT, chordText } from "./recorder.js";
import { makeCursor } from "./roll.js";
import { press } from "./sound.js";

const NOTE_WIDTH = 24; // pixels for the average note at least; a longer melody scrolls
const MAX_SHOWN = 400;

/** A fraction for a tuplet, whose decimals would not end. */
function lengthText(length) {
  const isWhole = (number) => Math.abs(number - Math.round(number)) < 1e-4;
  const divisor = !isWhole(length * 64) && [3, 6, 7, 9, 12, 24].find((tried) => isWhole(length * tried));
  return divisor ? `${Math.round(length * divisor)}/${divisor}` : Number(length.toFixed(5));
}

export class Editor {
  notes = [];
  #picked = -1;

  /** `onEdit` is given the text of the edited melody, and whether it `guessesLengths`. */
  constructor(element, onEdit) {
    Object.assign(this, { element, onEdit, cursor: makeCursor(() => this.box) });
    element.addEventListener("pointerdown", (event) => this.#grab(event));
    element.addEventListener("keydown", (event) => this.#key(event));
    element.addEventListener("blur", () => this.#pick(-1));
    this.show(null);
  }

  onTime = (time) => this.cursor.onTime(time);

  /** Show a melody from the API, or null. If it is undefined, the last one stays, dimmed. */
  show(melody) {
    this.element.classList.toggle("stale", melody === undefined);
    if (melody === undefined) return;
    const notes = rowsToNotes(melody?.notes ?? []);
    for (const [at, note] of notes.entries()) note.given = { pitch: note.pitch, name: melody.names[at] };
    const hasGrown = notes.length === this.notes.length + 1;
    Object.assign(this, { notes, melody, hasRhythm: melody?.has_rhythm });
    this.#draw();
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

  #draw(pitches) {
    const notes = this.notes.slice(0, MAX_SHOWN);
    if (!notes.length)
      return fill(this.element, h("p.faint", null, "Play the piano, type notes, or drop a file"));
    this.box = { ...widened(extent(notes), 1, 10), ...pitches };
    const { start, end, low, high } = this.box;
    const span = (end - start) * Math.max(8 / notes.length, 1);
    this.box.end = start + span;
    const blocks = notes.map((note, at) => {
      const { onset, pitch, duration } = note;
      const name = this.#name(note).replaceAll("#", "♯").replaceAll("b", "♭");
      const style = {
        left: percent((onset - start) / span),
        width: percent(duration / span),
        top: percent((high - pitch) / (high - low)),
      };
      return h("div.block", { "data-at": at, title: name, style }, h("span", null, withoutOctave(name)));
    });
    const style = { "min-width": `${notes.length * NOTE_WIDTH}px` };
    const unseen = this.notes.length - notes.length;
    const rest = unseen && h("p.faint", null, `and ${count(unseen, "more note")}`);
    fill(this.element, h("div.sheet", { style }, blocks, this.cursor), rest);
    this.#pick(this.#picked);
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
    const { low, high } = this.box;
    const [at, step] = [this.#picked, block.parentNode.clientHeight / (high - low)];
    const original = this.notes[at].pitch;
    const move = ({ clientY }) => {
      const pitch = clamp(original + Math.round((event.clientY - clientY) / step), 0, 127);
      if (pitch === this.notes[at].pitch) return;
      this.notes[at].pitch = pitch;
      this.#draw({ low, high });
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
