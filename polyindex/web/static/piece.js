// A piece's page. Its address may name a search's `match`es, a `pattern`, or a passage `from` and `to`.
// Those are marked only if its `stamp` is still the piece's.
import { api } from "./api.js";
import { $, fill, h, showMessage } from "./dom.js";
import { byline, downloads, facts, heading, selectionAddress } from "./entries.js";
import { clock, count } from "./format.js";
import { matchLane, overview, patternLane, versionLane } from "./lanes.js";
import { rollToNotes, startingWithin } from "./notes.js";
import { hue } from "./roll.js";
import { playButton, remix } from "./sound.js";
import { Viewer } from "./viewer.js";

const address = new URLSearchParams(`${location.search}&${location.hash.slice(1)}`);
const id = address.get("id");
const CHANGED = "This piece has changed since the link to it was made, so no notes are marked.";

export async function show(info) {
  if (!id) return location.replace("/pieces");
  const piece = await api("piece", { id });
  const [title, { stamp }] = [heading(id, piece.title), piece];
  const hasChanged = (address.get("stamp") ?? stamp) !== stamp;
  document.title = `${title} – polyindex`;
  $(".piece").classList.add("loaded");
  const fields = Object.entries(piece.fields).filter(([name]) => name !== "title" && name !== "composer");
  fill(
    $("#heading"),
    h("div", null, h("h1", null, title), byline(id, piece.composer)),
    facts(
      count(piece.notes, "note"),
      clock(piece.seconds),
      ...fields.map(([name, value]) => `${name}: ${value}`),
    ),
    hasChanged && h("p.remark", null, CHANGED),
    piece.warnings.length && h("p.remark", null, `Repaired on reading: ${piece.warnings.join("; ")}`),
  );
  const viewer = new Viewer($("#scroller"), rollToNotes(piece.roll), piece.roll.bars);
  connectPlaying(viewer);
  connectSelection(viewer, stamp);
  showTracks(viewer, piece.track_names);
  fill($("#downloads"), downloads({ id, stamp }, piece.seconds));
  for (const [name, factor] of Object.entries({ in: 1.6, out: 1 / 1.6, all: 0 })) {
    $(`#zoom-${name}`).addEventListener("click", () => viewer.zoom(factor));
  }
  fill($("#overview"), overview(viewer));
  showPatterns(viewer, piece.patterns, info);
  if (!hasChanged) markAddressed(viewer, piece.patterns);
  await showVersions(viewer, stamp);
}

function connectPlaying(viewer) {
  const showTime = () => fill($("#time"), `${clock(viewer.time)} / ${clock(viewer.box.end)}`);
  playButton($("#play"), () => {
    const start = viewer.position < viewer.box.end - 0.5 ? viewer.position : viewer.box.start;
    const onTime = (time) => {
      viewer.position = time ?? viewer.position;
      viewer.onTime(time);
    };
    return { ...viewer.sounding(viewer.notes), start, end: viewer.box.end, onTime };
  });
  viewer.addEventListener("seek", () => {
    const { position } = viewer;
    if ($("#play").ariaPressed === "true") $("#play").click(); // else the cursor would jump straight back
    viewer.position = position;
    showTime();
  });
  viewer.addEventListener("time", showTime);
  showTime();
  $("#scroller").addEventListener("keydown", (event) => {
    const button = {
      " ": viewer.selection.length ? "#hear-selection" : "#play",
      Enter: "#find-selection",
      Escape: "#drop-selection",
    }[event.key];
    if (!button) return;
    event.preventDefault();
    $(button).click();
  });
}

function connectSelection(viewer, stamp) {
  const label = $("#find-selection").appendChild(new Text());
  viewer.addEventListener("select", () => {
    showMessage();
    $("#selection").hidden = !viewer.selection.length;
    label.data = `Search for ${count(viewer.selection.length, "note")}`;
  });
  playButton($("#hear-selection"), () => viewer.sounding(viewer.selection));
  $("#drop-selection").addEventListener("click", () => viewer.select([]));
  $("#find-selection").addEventListener("click", async () => {
    if (!viewer.selection.length) return;
    const indices = viewer.selection.map(({ index }) => index);
    const { text } = await api("selection", {}, { id, stamp, indices });
    location.assign(selectionAddress(text, id, stamp, indices));
  });
}

function showTracks(viewer, names) {
  const boxes = viewer.tracks.map((track, place) => {
    const onchange = ({ target }) => {
      viewer.showTrack(track, target.checked);
      remix();
    };
    return h(
      "label.check",
      { style: hue(place) },
      h("input", { type: "checkbox", checked: true, onchange }),
      names[track] || `Track ${track}`,
    );
  });
  fill($("#tracks"), boxes.length > 1 && boxes);
}

function markAddressed(viewer, patterns) {
  const picked = (indices) => indices.map((index) => viewer.notes[index]).filter(Boolean);
  const places = address
    .getAll("match")
    .map((place) => picked(place.split(".")))
    .filter((notes) => notes.length);
  const named = patterns.findIndex((pattern) => pattern.id === `${id}#p${address.get("pattern")}`);
  const passage = address.has("to")
    ? startingWithin(viewer.notes, Number(address.get("from")), Number(address.get("to")))
    : [];
  fill($("#matches"), places.length && matchLane(viewer, places));
  if (places.length) viewer.light(places[0]);
  else if (named >= 0) viewer.light(picked(patterns[named].indices), named);
  else if (passage.length) viewer.light(passage);
}

async function showPatterns(viewer, patterns, info) {
  fill(
    $("#patterns"),
    patterns.map((pattern, place) => patternLane(viewer, pattern, place)),
  );
  const remark = (text) => $("#patterns").append(h("p.faint", null, text));
  if (patterns[0]?.limited) remark(patterns[0].limited);
  if (patterns.length) return;
  const { patterns: total, awaiting_patterns: awaiting } = await info;
  const unfinished = "Pattern discovery has not finished: run polyindex index again, without --no-patterns.";
  remark(
    awaiting ? unfinished : total ? "No repeats were found in this piece." : "The index holds no patterns.",
  );
}

async function showVersions(viewer, stamp) {
  const say = (text) => fill($("#versions"), h("p.faint", null, text));
  try {
    const lanes = (await api("versions", { id, stamp })).map((version) => [
      version,
      versionLane(viewer, version),
    ]);
    const [sure, unsure] = [true, false].map((kept) =>
      lanes.filter(([{ convincing }]) => convincing === kept).map(([, lane]) => lane),
    );
    if (sure.length) fill($("#versions"), sure);
    else say("No other piece clearly shares music with this one.");
    if (unsure.length)
      $("#versions").append(
        h(
          "details",
          null,
          h("summary", null, `The closest of the rest: ${count(unsure.length, "faint resemblance")}`),
          unsure,
        ),
      );
  } catch (error) {
    say(error.message);
  }
}
