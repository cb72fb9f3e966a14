// The ways to write the query: the text box, the drawn notes, the piano, and Undo.
import { api, latestOnly } from "./api.js";
import { $, isTaken, keepEnterFor } from "./dom.js";
import { Editor } from "./editor.js";
import { connectPiano } from "./piano.js";
import { makeRecorder, withoutLastNote } from "./recorder.js";
import { playButton } from "./sound.js";
import {
  canRedo,
  canUndo,
  change,
  edit,
  effective,
  follow,
  kindOf,
  redo,
  replace,
  state,
  undo,
} from "./state.js";

const PLACEHOLDERS = {
  melody: "E5 D#5 E5 D#5 E5 B4 D5 C5 A4\nwith lengths and chords: G4:1 [C4 Eb4]:4",
  abc: "K:G G2 AB c2 BA | G4",
  pae: "$bBEA 8-'GGG/2E/8-FFF/2D",
  degrees: "3 3 4 5 5 4 3 2\nor in minor: 5, 1 2 3 #7, 1",
  solfege: "mi mi fa sol sol fa mi re",
  structured: "#od8bars(#tune(E4 D#4 E4 B3) #exact(C4 D4 E4))",
};

const form = $("#query");
const box = form.elements.q;
const editor = new Editor($("#editor"), writeNotes);
const latest = latestOnly();
let reading = {}; // of the state's text: its `key`, a promise of its melody, and that `melody` once it is there

const isOwnNotation = () => ["auto", "notes"].includes(state.notation);
const isNoteByNote = (text) =>
  text.split(/[\s,;|[\]]+/).every((word) => /^([A-G][#♯b♭x]?(-1|\d)?|\d+|r|rest|\?)?(:.*)?$/i.test(word));

/** How many notes the text has; Infinity if it cannot be read, which the search will explain. */
export const noteCount = async () => (await reading.promise)?.notes.length ?? Infinity;

export function connectQuery() {
  follow(showQuery);
  connectPiano(makeRecorder(editable, writeNotes, () => $("#timed").checked));
  playButton($("#hear"), () => ({ notes: editor.notes, onTime: editor.onTime }));
  $("#undo").addEventListener("click", undo);
  $("#redo").addEventListener("click", redo);
  $("#clear").addEventListener("click", () =>
    replace({ kind: state.kind, notation: state.notation }, "edit"),
  );
  box.addEventListener("input", type);
  for (const choice of form.elements.kind) choice.addEventListener("change", () => switchKind(choice.value));
  addEventListener("keydown", key);
  keepEnterFor(form, () => (state.kind === "melody" ? $("#piano") : box));
}

async function showQuery() {
  if (box.value !== state.q) {
    const hasGrown = box.value && state.q.startsWith(box.value);
    box.value = state.q;
    if (hasGrown) box.scrollTop = box.scrollHeight;
  }
  box.placeholder =
    PLACEHOLDERS[state.kind === "melody" ? state.notation : state.kind] ?? PLACEHOLDERS.melody;
  [$("#undo").disabled, $("#redo").disabled] = [!canUndo(), !canRedo()];
  const { q, kind, match, notation } = effective();
  const asked = { q: q.trim(), notation, match: match === "contour" ? match : "" };
  const key = JSON.stringify(asked);
  if (key === reading.key) return;
  // A half-typed note leaves the last good melody in view, dimmed. The search says what is wrong.
  const promise = asked.q && kind === "melody" ? api("melody", asked).catch(() => undefined) : null;
  reading = { key, promise };
  const melody = await latest(promise);
  reading.melody = melody;
  $("#hear").disabled = !melody;
  editor.show(melody);
}

/** The query as melody text with one note to a word. Such text stays as it was typed. */
function editable() {
  const text = state.q.trim();
  return isOwnNotation() && isNoteByNote(text) ? text : (reading.melody?.text ?? text);
}

/** Edits are written in melody text, whatever the notation was. */
function writeNotes(q, { group, guessesLengths } = {}) {
  reading.key = null; // the drawing has run ahead, and must follow the text even if that is the same
  edit(
    { q, ...(!isOwnNotation() && { notation: "auto" }), ...(guessesLengths && { guessed: "true" }) },
    group,
  );
}

/** Typing is undone word by word. */
function type({ inputType = "" }) {
  const isLetter = ["insertText", "deleteContentBackward", "deleteContentForward"].includes(inputType);
  const isNew = box.value.length && !isLetter && !box.value.includes(state.q.trim());
  const word = box.value.slice(0, box.selectionStart).split(/\s+/).length;
  edit({ q: box.value, ...(isNew && { guessed: "" }) }, isLetter && `${inputType} ${word}`);
}

/** Each kind keeps its text. The first time, a melody becomes the structured query of the chosen method. */
async function switchKind(kind) {
  const { q, notation, other, other_notation, method, file, source, stamp, notes, guessed } = state;
  const tune = kind === "melody" && /#(?:tune|exact)\(([^()]*)\)/i.exec(q)?.[1];
  const kept = kindOf(other) === kind && other;
  const origin = { file, source, stamp, notes, guessed };
  const swapped = {
    q: kept || tune || "",
    notation: kept ? other_notation : "auto",
    other: q,
    other_notation: notation,
  };
  const group = Symbol();
  replace({ ...origin, ...swapped, kind }, "edit", group);
  if (state.q || kind === "melody" || !q.trim()) return;
  const [before, words] = [state, ["melody", "patterns"].includes(method) ? "nested" : method];
  const made = await api("formulation", { q, notation, method: words }).catch(() => ({ text: "" }));
  if (state === before) change({ q: made.text }, "edit", group);
}

function key(event) {
  const { target, shiftKey } = event;
  const letter = (event.ctrlKey || event.metaKey) && !event.altKey && event.key.toLowerCase();
  const isFree = !isTaken(event) && !event.defaultPrevented && state.kind === "melody";
  const takesEnter = target === box || (isFree && !target.matches("a, button, summary"));
  if ((letter === "z" || letter === "y") && !target.matches("input[type=search]"))
    (letter === "y" || shiftKey ? redo : undo)();
  else if (event.key === "Enter" && !shiftKey && takesEnter) form.requestSubmit();
  else if (isFree && event.key === "Backspace") removeLastNote();
  else if (isFree && event.key === " " && target.matches("#piano, #editor")) $("#hear").click();
  else return;
  event.preventDefault();
}

function removeLastNote() {
  if (reading.melody) writeNotes(withoutLastNote(editable()));
  else edit({ q: withoutLastNote(state.q) });
}
