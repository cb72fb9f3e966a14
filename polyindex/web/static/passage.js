// A passage of a piece as a piano roll, with a match marked in it.
import { count } from "./format.js";
import { extent, rollToNotes, widened } from "./notes.js";
import { stillRoll } from "./roll.js";

const PITCHES = 36; // shown around a match, so that a wide accompaniment does not flatten it

/** A roll with the `lit` notes marked, or with each of the `operands` in a colour of its own. */
export function markedRoll(data, lit, operands, missed = [], sung = []) {
  const { start, end, bars } = data;
  const notes = rollToNotes(data);
  const among = (indices) => notes.filter(({ index }) => indices.has(index));
  const matched = among(lit);
  const all = widened(extent([...notes, ...missed]), 2, 16);
  const near = matched.length ? widened(extent([...matched, ...missed]), 2, 0) : all;
  const high = Math.min(all.high, near.high + 6);
  const box = { start, end, high, low: Math.max(all.low, Math.min(near.low, high - PITCHES)) };
  const draw = (painter) => {
    const { colours } = painter;
    painter.grid(bars);
    painter.notes(notes, colours.note);
    if (!operands.length) painter.melody(matched, colours.lit);
    for (const [place, { indices }] of operands.entries()) {
      painter.melody(among(new Set(indices)), colours.tracks[operandHue(place) % colours.tracks.length]);
    }
    if (sung.length) painter.line(sung, colours.cursor);
    else painter.missed(missed);
  };
  const label = `${count(matched.length, "matched note")} and ${missed.length} missed`;
  return { notes, matched, roll: stillRoll(box, label, draw, true) };
}

/** Neighbouring operands get colours that lie far apart. */
export const operandHue = (place) => 2 * place + Math.floor(place / 3);
