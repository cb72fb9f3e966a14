// Every exact occurrence of the query, as a table of rows or of counts.
import { api, url } from "./api.js";
import { $, fill, h, icon, table } from "./dom.js";
import { byline, heading, pieceLink } from "./entries.js";
import { clock, count, keyShift, placeName } from "./format.js";
import { rollToNotes } from "./notes.js";
import { playButton } from "./sound.js";
import { change, RULE } from "./state.js";

const PAGE = 50;

const pageOf = (asked) => Math.max(Number.parseInt(asked.page, 10) || 1, 1);
const parameters = (asked) =>
  Object.fromEntries(
    ["q", "notation", "where", "count_by", ...Object.keys(RULE)].map((name) => [name, asked[name]]),
  );

export const findOccurrences = (asked) =>
  api("occurrences", { ...parameters(asked), offset: (pageOf(asked) - 1) * PAGE, limit: PAGE });

export function showOccurrences({ occurrences, pieces, total, items }, asked) {
  const href = url("/api/find", { ...parameters(asked), format: "csv" });
  const within = pieces && h("span.faint", null, ` in ${count(pieces, "piece")}`);
  fill(
    $("#summary"),
    h("h2", null, occurrences ? count(occurrences, "occurrence") : "No exact occurrence", within),
    h("a.button.quiet.push", { href, download: "", "aria-label": "Download CSV" }, icon("download"), "CSV"),
  );
  const listed = items.length && (asked.count_by ? countTable(items, asked.count_by) : rowTable(items));
  fill($("#results"), listed && h("div.card.occurrences", null, listed), pager(pageOf(asked), total));
}

function rowTable(rows) {
  const hasForms = rows.some(({ transform }) => transform !== "original");
  return table(rows, {
    "": hearButton,
    Piece: ({ id, title, composer, stamp, indices }) => [
      pieceLink(id, title, { stamp }, [indices.join(".")]),
      byline(id, composer),
    ],
    Place: (row) => [
      h("b", null, placeName(row)),
      h(
        "p.byline",
        null,
        row.bar !== null && [
          h("span", null, `beat ${row.beat}`),
          h("span", null, `${clock(row.start)}–${clock(row.end)}`),
        ],
      ),
    ],
    Part: ({ track, track_name }) => track_name || `Track ${track}`,
    Key: ({ transposition, transform }) => [
      keyShift(transposition),
      hasForms && h("p.byline", null, transform),
    ],
  });
}

function hearButton({ id, title, stamp, indices, ...place }) {
  const label = `Play ${heading(id, title)}, ${placeName(place)}`;
  return playButton(h("button.round", { "aria-label": label }), async () => {
    const roll = await api("selection/roll", {}, { id, stamp, indices });
    return { notes: rollToNotes(roll), lit: new Set(indices), start: roll.start, end: roll.end };
  });
}

const countTable = (counts, field) =>
  table(counts, {
    [field]: ({ value }) => (value === null ? h("span.faint", null, "none") : String(value)),
    "#Occurrences": (row) => row.count.toLocaleString("en"),
    "#Pieces": (row) => row.pieces.toLocaleString("en"),
    "#Per 1,000 notes": (row) => row.per_1000_notes.toFixed(2),
  });

function pager(page, total) {
  const last = Math.ceil(total / PAGE);
  const turn = (label, to) =>
    h("button", { disabled: to < 1 || to > last, onclick: () => change({ page: String(to) }) }, label);
  const where = h("span.faint", null, `Page ${page.toLocaleString("en")} of ${last.toLocaleString("en")}`);
  const parts = [turn("Previous", Math.min(page - 1, last)), where, turn("Next", page + 1)];
  return last && (last > 1 || page > 1) && h("nav.row.pages", { "aria-label": "Paging" }, parts);
}
