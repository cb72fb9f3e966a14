// Timelines under a piece's roll: its overview, its patterns, and what it shares with other pieces.
import { api } from "./api.js";
import { $, drag, fill, h, percent } from "./dom.js";
import { byline, heading, pieceLink, searchLink } from "./entries.js";
import { capital, clock, count, keyShift, placeName, tempo } from "./format.js";
import { rollToNotes, startingWithin } from "./notes.js";
import { hue, stillRoll, thumbnail } from "./roll.js";
import { play, playButton, stop } from "./sound.js";
import { themeStaff } from "./staff.js";

const MAX_ROWS = 3;
const RELATIONS = {
  copy: "Near copy",
  version: "Version",
  passage: "Shared passage",
  harmony: "Same chords",
  tune: "Variant of the tune",
};

function placed(viewer, { start, end }) {
  const whole = viewer.box.end - viewer.box.start;
  return { left: percent((start - viewer.box.start) / whole), width: percent((end - start) / whole) };
}

/** The whole piece in small, with the part that is in view. Dragging moves that part. */
export function overview(viewer) {
  const { box, notes } = viewer;
  const roll = stillRoll(box, "The whole piece", (painter) => painter.notes(notes, painter.colours.faint, 1));
  const frame = h("div.frame", { style: placed(viewer, viewer.view) });
  const move = ({ offsetX }) =>
    viewer.scrollTo(box.start + (offsetX / roll.clientWidth) * (box.end - box.start), 0.5);
  roll.append(frame);
  roll.addEventListener("pointerdown", (event) => {
    move(event);
    drag(roll, event, move, () => {});
  });
  viewer.addEventListener("view", () => Object.assign(frame.style, placed(viewer, viewer.view)));
  return roll;
}

/** A row for each span, so that those that overlap, as in a stretto, do not hide each other. */
function stack(spans) {
  const ends = Array(MAX_ROWS).fill(-Infinity);
  return spans.map(({ start, end }) => {
    const free = ends.findIndex((taken) => taken < start + (end - start) / 4);
    const row = free < 0 ? ends.indexOf(Math.min(...ends)) : free;
    ends[row] = end;
    return row;
  });
}

/** Buttons along the piece. Each span has `start`, `end`, `label` and `notes()`, and may be `loose`. */
function timeline(viewer, spans, place, onChoose) {
  const rows = stack(spans);
  const buttons = spans.map((span, at) => {
    const onclick = ({ currentTarget }) => {
      if (currentTarget.ariaPressed === "true") return stop();
      $(".span.current")?.classList.remove("current");
      currentTarget.classList.add("current");
      const notes = span.notes();
      viewer.light(notes, place);
      viewer.scroller.scrollIntoView({ block: "nearest" });
      const onTime = (time) => {
        if (time === null) currentTarget.ariaPressed = false;
        viewer.onTime(time);
      };
      play({ ...viewer.sounding(notes), onTime });
      currentTarget.ariaPressed = true;
      onChoose?.(span);
    };
    const attributes = { title: span.label, "aria-label": span.label, tabindex: at ? -1 : 0, onclick };
    return h(span.loose ? "button.span.loose" : "button.span", {
      ...attributes,
      style: { ...placed(viewer, span), "--row": rows[at] },
    });
  });
  const onkeydown = ({ key, target }) =>
    buttons[buttons.indexOf(target) + { ArrowLeft: -1, ArrowRight: 1 }[key]]?.focus();
  return h("div.timeline", { onkeydown, style: { "--rows": Math.max(...rows) + 1 } }, buttons);
}

/** The places that a search found, each as a list of notes. */
export function matchLane(viewer, places) {
  const spans = places
    .map((notes) => ({
      start: notes[0].onset,
      end: notes.at(-1).onset + notes.at(-1).duration,
      notes: () => notes,
    }))
    .sort((a, b) => a.start - b.start)
    .map((span) => ({ ...span, label: `Your search at ${clock(span.start)}` }));
  const name = h(
    "div",
    null,
    h("h3", null, "Your search"),
    h("p.byline", null, count(places.length, "place")),
  );
  return h(
    "div.lane",
    { style: { "--hue": "var(--lit)" } },
    h("div.row.named", null, thumbnail(places[0]), name),
    timeline(viewer, spans),
  );
}

export function patternLane(viewer, pattern, place) {
  const name = `${capital(pattern.kind)} ${pattern.id.split("#p").at(-1)}`;
  const spans = pattern.occurrences.map((found) => {
    const how = [
      found.transposition && keyShift(found.transposition),
      found.transform,
      !found.exact && "varied",
    ];
    return {
      ...found,
      loose: !found.exact,
      label: [name, placeName(found), ...how.filter(Boolean)].join(", "),
      notes: () => found.indices.map((index) => viewer.notes[index]),
    };
  });
  const about = h("p.byline", null, `${count(pattern.size, "note")}, ${spans.length}×`);
  return h(
    "div.lane.pattern",
    { style: hue(place), "data-id": pattern.id },
    h(
      "div.row.named",
      null,
      thumbnail(pattern.notes, place),
      h("div", null, h("h3", null, name), about),
      searchLink(pattern),
    ),
    h(
      "div",
      null,
      themeStaff(null, pattern),
      timeline(
        viewer,
        spans.sort((a, b) => a.start - b.start),
        place,
      ),
    ),
  );
}

export function versionLane(viewer, version) {
  const spans = version.passages.map((passage) => ({
    passage,
    start: passage.query_start,
    end: passage.query_end,
    loose: !version.convincing,
    label: `${clock(passage.query_start)}–${clock(passage.query_end)} here is ${clock(passage.start)}–${clock(passage.end)} there, ${keyShift(passage.transposition)}, ${tempo(passage.tempo_ratio)}`,
    notes: () => startingWithin(viewer.notes, passage.query_start, passage.query_end),
  }));
  let chosen = version.longest;
  const caption = h(
    "span",
    null,
    `${Math.round(100 * version.query_share)}% of this piece, ${Math.round(100 * version.share)}% of that one, ${keyShift(chosen.transposition)}`,
  );
  const hear = playButton(
    h("button.round", {
      title: "Hear the passage there",
      "aria-label": `Hear the passage in ${heading(version.id, version.title)}`,
    }),
    async () => {
      const { roll } = await api("piece", { id: version.id, stamp: version.stamp });
      return { notes: startingWithin(rollToNotes(roll), chosen.start, chosen.end) };
    },
  );
  const link = () =>
    pieceLink(version.id, version.title, { stamp: version.stamp, from: chosen.start, to: chosen.end });
  const title = h("h3", null, link());
  const choose = ({ passage, label }) => {
    [chosen, caption.textContent] = [passage, label];
    fill(title, link());
  };
  const relation = h("b", null, version.convincing ? RELATIONS[version.relation] : "May be chance");
  return h(
    "div.lane.version",
    { style: hue(Object.keys(RELATIONS).indexOf(version.relation)) },
    h("div.row.named", null, h("div", null, title, byline(version.id, version.composer)), hear),
    h(
      "div",
      null,
      timeline(viewer, spans, undefined, choose),
      h("p.byline", null, relation, h("span", null, `score ${version.score.toFixed(2)}`), caption),
    ),
  );
}
