// The one owner of the search page's state. The controls, the drawing, the address and Undo all follow it.
import { url } from "./api.js";
import { saveScroll } from "./scrolling.js";

/** What the query is. Undo brings these back. */
const BLANK = {
  q: "",
  kind: "melody", // or structured
  notation: "auto",
  guessed: "", // "true" if an edit had to make up lengths, so that the rhythm is not to be trusted
  other: "", // the text that the other kind of query had, and its notation
  other_notation: "auto",
  source: "", // the piece in which the notes were selected, its stamp, and their places as "4.6.9"
  stamp: "",
  notes: "",
  file: null, // what the text was read from; only the page's memory has it
};
export const RULE = {
  same_key: "",
  diatonic: "",
  across_parts: "",
  inversion: "",
  retrograde: "",
  retrograde_inversion: "",
  any_rhythm: "",
  slowest: "",
};
export const DEFAULTS = {
  ...BLANK,
  ...RULE,
  list: "best", // or every
  method: "melody",
  match: "both",
  words: "env",
  top_line: "",
  where: "",
  explain: "",
  count_by: "",
  top: "15",
  page: "1",
};
const CHOICES = ["kind", "list", "method", "match", "words", "notation"];

/** Never changed in place. */
export let state = DEFAULTS;

const listeners = [];
const [past, future] = [[], []];
const files = new Map(); // by address
let lastGroup;
let isKept = true; // whether Back should return to the present address, or the next one replaces it

const isPatternId = (text) => /.#p\d+$/s.test(text);
const isOperator = (text) => /^#(?!\d(?!\d*\s*\())/.test(text); // a bare #4 is a scale degree
export const kindOf = (text) =>
  isOperator(text.trim()) && !isPatternId(text.trim()) ? "structured" : "melody";
const pick = (from, names) => Object.fromEntries(Object.keys(names).map((name) => [name, from[name]]));

/** `listener(cause, before)` is called after each change. The causes are edit, option, submit, more and address. */
export const follow = (listener) => listeners.push(listener);

function become(next, cause) {
  const [before, text] = [state, next.q.trim()];
  const kind = text ? kindOf(text) : next.kind;
  state = { ...next, kind, guessed: text.includes(":") ? next.guessed : "" };
  for (const listener of listeners) listener(cause, before);
}

/** Keep the query for Undo. Changes in a row with the same `group` are undone together. */
function remember(next, group) {
  if (Object.keys(BLANK).every((name) => next[name] === state[name])) return;
  if (!group || group !== lastGroup) past.push(pick(state, BLANK));
  [lastGroup, future.length] = [group, 0];
}

const restarted = (changes) => ({ ...state, top: DEFAULTS.top, page: DEFAULTS.page, ...changes });

export function change(changes, cause = "option", group = undefined) {
  const next = cause === "more" ? { ...state, ...changes } : restarted(changes);
  remember(next, group);
  become(next, cause);
}

/** Put another query in this one's place. */
export const replace = (query, cause, group) => change({ ...BLANK, ...query }, cause, group);

/** Change the text, which then no longer stands for a file or a selection. */
export const edit = (query, group) =>
  replace({ ...pick(state, { kind: 1, notation: 1, guessed: 1 }), ...keptMelody(), ...query }, "edit", group);

/** A structured query is edited without losing the melody that it was made of. */
const keptMelody = () => state.kind === "structured" && pick(state, { other: 1, other_notation: 1 });

function travel(from, to) {
  if (!from.length) return;
  to.push(pick(state, BLANK));
  lastGroup = undefined;
  become(restarted(from.pop()), "edit");
}

export const undo = () => travel(past, future);
export const redo = () => travel(future, past);
export const canUndo = () => past.length > 0;
export const canRedo = () => future.length > 0;

export const usesWords = () => state.kind === "structured" || !["melody", "patterns"].includes(state.method);
export const listsEvery = () => state.list === "every" && state.kind === "melody";

/** The state as it is searched for and shown: without the choices that do not apply. */
export function effective() {
  const isStructured = state.kind === "structured";
  const match = state.guessed && state.match === "both" ? "pitch" : state.match;
  return {
    ...state,
    list: listsEvery() ? "every" : "best",
    method: isStructured ? DEFAULTS.method : state.method,
    match: usesWords() ? DEFAULTS.match : match,
    words: usesWords() ? state.words : DEFAULTS.words,
    top_line: isStructured ? "" : state.top_line,
    any_rhythm: state.guessed || state.any_rhythm,
  };
}

/** The `notes` follow a "#", so they never go to the server, which limits a request's length. */
export function addressOf({ notes, file: _, ...rest }) {
  const given = Object.entries(rest).filter(([name, value]) => value !== DEFAULTS[name]);
  const needed = given.filter(([name]) => name !== "kind" || !rest.q);
  return url("/", Object.fromEntries(needed)) + url("", { notes }).replace("?", "#");
}

function readAddress() {
  const given = new URLSearchParams(`${location.search}&${location.hash.slice(1)}`);
  const read = { ...DEFAULTS };
  for (const [name, value] of given) {
    if (typeof DEFAULTS[name] === "string") read[name] = CHOICES.includes(name) ? value.toLowerCase() : value;
  }
  return read;
}

/** A search that only `continues` the last one takes its place in the history. */
export function writeAddress(continues) {
  const address = addressOf(state);
  files.set(address, state.file);
  if (address === addressOf(readAddress())) return;
  saveScroll();
  history[isKept && !continues ? "pushState" : "replaceState"](null, "", address);
  isKept = false;
}

/** The search in the address has shown its results, so Back must return to it. */
export function keepAddress() {
  isKept = true;
}

export function followAddress() {
  const read = readAddress();
  const next = { ...read, file: files.get(addressOf(read)) ?? null };
  if (state !== DEFAULTS) remember(next);
  isKept = true;
  become(next, "address");
}
