// The parts that name a piece and offer its files, wherever it is listed.
import { url } from "./api.js";
import { h, icon } from "./dom.js";
import { addressOf } from "./state.js";

const FOLDERS = 3; // that are named before a file
const LONGEST_WAV = 120; // seconds

/** A piece's title. Where that is only the file's name, such as a pianist's, the folders name the work. */
export function heading(id, title) {
  const folders = id.split("/");
  if (title && folders.pop().replace(/\.[^.]*$/, "") !== title) return title;
  return title ? [...folders.slice(-FOLDERS), title].join(" › ").replaceAll("_", " ") : id;
}

/** The `match`es follow a "#", so they never go to the server, which limits a request's length. */
export const pieceLink = (id, title, place = {}, match = []) =>
  h(
    "a.title",
    { href: url("/piece", { id, ...place }) + url("", { match }).replace("?", "#") },
    heading(id, title),
  );

const breakable = (path) => path.split(/(?<=\/)/).map((part) => [part, h("wbr")]);

export const byline = (id, composer) =>
  h("p.byline", null, composer && h("span", null, composer), h("span.id", null, breakable(id)));

export const facts = (...texts) =>
  h(
    "ul.facts",
    null,
    texts.filter(Boolean).map((text) => h("li", null, text)),
  );

const download = (excerpt, format, name) =>
  h(
    "a.button.quiet",
    { href: url("/api/excerpt", { ...excerpt, format }), download: "", "aria-label": `Download ${name}` },
    icon("download"),
    name,
  );

/** Links to an excerpt, given the parameters of /api/excerpt and its length. */
export const downloads = (excerpt, seconds) => [
  download(excerpt, "midi", "MIDI"),
  download(excerpt, "wav", seconds > LONGEST_WAV ? "WAV, first 2 min" : "WAV"),
];

export const scoreDownloads = (excerpt) =>
  h("span.row.staff-only", null, download(excerpt, "svg", "SVG"), download(excerpt, "musicxml", "MusicXML"));

/** The address of a search for some of a piece's notes. `q` is their text. */
export const selectionAddress = (q, source, stamp, indices) =>
  addressOf({ q, source, stamp, notes: indices.join(".") });

export const searchLink = ({ id, piece, stamp, indices }) =>
  h(
    "a.button.quiet",
    { href: selectionAddress(id, piece, stamp, indices), title: "Search the collection for it" },
    icon("search"),
    "Find",
  );
