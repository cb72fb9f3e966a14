// Writing down played notes as melody text.
import { pitchName, withoutOctave } from "./format.js";

export const BEAT = 0.5; // the seconds that a length of 1 stands for
const CHORD = 0.05; // seconds within which held notes are one chord
const PAUSE = 3; // seconds after which the player has stopped, and is not holding a note

const LAST_WORD = /(?:\[(?<chord>[^[\]]*)\]|(?<note>[^\s,;|[:]*))(?<length>:[^\s,;|[]*)?[\s,;|]*$/;

/** Whether a text has notes and no octaves. A note that is added to it gets none either. */
const lacksOctaves = (text) => /[A-G]/i.test(text) && !/\d/.test(text.replace(/:[\d./]+/g, ""));

export const withoutLastNote = (text) => text.replace(LAST_WORD, "").trimEnd();

export const chordText = (names) => (names.length > 1 ? `[${names.join(" ")}]` : names[0]);

/** A new word at the end of a text or, if it `joins`, that text's last word, to which notes can be added. */
function openWord(text, joins) {
  const { chord, note, length } = LAST_WORD.exec(text).groups;
  const written = chord ?? note;
  if (!joins || !/^[A-G\d]/i.test(written)) return { text, before: text, names: [], pitches: new Set() };
  return { text, before: withoutLastNote(text), names: written.split(/[\s,]+/), pitches: new Set(), length };
}

/** Makes an `onPress` for the piano, which adds notes to `read()` and gives the new text to `write`. */
export function makeRecorder(read, write, isTimed) {
  let last; // the latest note or chord, and the text as it was left

  function put(word, seconds) {
    const like = `${word.before} ${word.names.join(" ")}`.trim();
    const played = [...word.pitches].sort((a, b) => a - b).map((pitch) => pitchName(pitch, like));
    const names = new Set([
      ...word.names,
      ...played.map((name) => (lacksOctaves(like) ? withoutOctave(name) : name)),
    ]);
    const isMeasured = isTimed() && !word.names.length;
    const length = isMeasured
      ? `:${Math.max(Number((seconds / BEAT).toFixed(2)), 0.05)}`
      : (word.length ?? "");
    const guessesLengths = !word.names.length && word.before && isTimed() !== word.before.includes(":");
    word.text = `${word.before} ${chordText([...names])}${length}`.trim();
    if (word.text !== read()) write(word.text, { group: word, guessesLengths });
  }

  return (pitch, at, joins) => {
    const gap = last?.text === read() ? at - last.at : Infinity;
    const isChord = gap < CHORD && last.isHeld;
    if (!isChord && !joins && gap < PAUSE && isTimed()) put(last, gap);
    if (!isChord) last = { ...openWord(read(), joins), at, isHeld: true };
    const word = last;
    word.pitches.add(pitch);
    put(word, BEAT);
    return (until) => {
      word.isHeld = false;
      if (word === last && word.text === read() && isTimed()) put(word, Math.max(until - word.at, BEAT));
    };
  };
}
