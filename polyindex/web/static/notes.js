// A note is {index, onset, duration, pitch, velocity, track}. Lists of notes are in order of onset.

/** The notes of a roll from the API. */
export const rollToNotes = (roll) =>
  roll.index.map((index, at) => ({
    index,
    onset: roll.onset[at],
    duration: roll.duration[at],
    pitch: roll.pitch[at],
    velocity: roll.velocity[at],
    track: roll.track[at],
  }));

/** Notes from rows of onset, pitch and duration. */
export const rowsToNotes = (rows) => rows.map(([onset, pitch, duration]) => ({ onset, pitch, duration }));

/** The notes that start between two rounded times. */
export const startingWithin = (notes, start, end) =>
  notes.filter(({ onset }) => onset >= start - 0.01 && onset <= end);

/** The time and the pitches that some notes cover. */
export function extent(notes) {
  if (!notes.length) return { start: 0, end: 1, low: 60, high: 72 };
  const box = { start: Infinity, end: -Infinity, low: 127, high: 0 };
  for (const { onset, duration, pitch } of notes) {
    box.start = Math.min(box.start, onset);
    box.end = Math.max(box.end, onset + Math.max(duration, 0.01));
    box.low = Math.min(box.low, pitch);
    box.high = Math.max(box.high, pitch);
  }
  return box;
}

/** The same box with a margin of pitches, and at least `least` of them. */
export function widened(box, margin, least) {
  const more = Math.max(margin, Math.ceil((least - (box.high - box.low + 1)) / 2));
  return { ...box, low: Math.max(box.low - more, 0), high: Math.min(box.high + more, 127) };
}

/** The first place in an ascending list whose value is not below `value`. */
export function bisect(list, value, keyOf = (item) => item) {
  let [low, high] = [0, list.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (keyOf(list[middle]) < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** A function that quickly gives the run of `notes` which holds all that sound between two times. */
export function slicer(notes) {
  let latest = -Infinity;
  const reach = notes.map(({ onset, duration }) => (latest = Math.max(latest, onset + duration)));
  return (start, end) =>
    notes.slice(
      bisect(reach, start),
      bisect(notes, end, ({ onset }) => onset),
    );
}
