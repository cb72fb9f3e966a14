// One result: a place of the piece, what is known of it, and ways to hear it and to reach the others.
import { api, latestOnly, url } from "./api.js";
import { fill, h, icon, percent } from "./dom.js";
import { byline, downloads, facts, pieceLink, scoreDownloads } from "./entries.js";
import { clock, count, keyShift, placeName, tempo } from "./format.js";
import { rowsToNotes } from "./notes.js";
import { markedRoll, operandHue } from "./passage.js";
import { hue } from "./roll.js";
import { playButton, stop } from "./sound.js";
import { staffOrRoll } from "./staff.js";

const [DOWNLOAD_MARKS, DOWNLOAD_FAULTS] = [1200, 200]; // notes that a request to the server has room to name

export function hitCard(hit, rank) {
  const places = [hit, ...hit.places].sort((a, b) => a.start - b.start);
  const [title, rating, body] = [h("h3"), h("div.score", { title: "Score" }), h("div.place")];
  const latest = latestOnly();

  function show(place, roll) {
    if (body.querySelector("[aria-pressed=true]")) stop();
    const linked = [place, ...places.filter((other) => other !== place)].map(({ indices }) =>
      indices.join("."),
    );
    fill(title, pieceLink(hit.piece, hit.title, { stamp: hit.stamp }, linked));
    fill(rating, place.is_source ? h("span.source", null, "Source") : score(place.score, hit.convincing));
    fill(
      body,
      placeView(hit, place, roll, () => load(place)),
    );
  }

  async function load(place) {
    const asked = { id: hit.piece, stamp: hit.stamp, indices: litIndices(place) };
    show(place, await latest(api("selection/roll", {}, asked)));
  }

  function choose(place) {
    latest.cancel();
    return place === hit ? show(hit, hit.roll) : load(place);
  }

  choose(hit);
  const names = h("div", null, title, byline(hit.pattern ?? hit.id, hit.composer));
  const steps = h("div", null, places.length > 1 && stepper(places, hit, choose));
  return h(
    hit.convincing === false ? "article.card.hit.weak" : "article.card.hit",
    { "data-id": hit.id },
    h("header", null, h("span.rank", null, String(rank)), names, steps, rating),
    body,
    hit.explanation && h("div.explanation", null, explanation(hit.explanation, true)),
  );
}

/** Buttons that go round a piece's places in time order. */
function stepper(places, first, choose) {
  let at = places.indexOf(first);
  const label = h("span", { role: "status" });
  const name = () => fill(label, `place ${at + 1} of ${places.length}`);
  const step = (way, by) => {
    const onclick = () => {
      at = (at + by + places.length) % places.length;
      name();
      return choose(places[at]);
    };
    return h("button.quiet", { onclick, "aria-label": `${way} place` }, icon(way.toLowerCase()));
  };
  return h("div.stepper", null, step("Previous", -1), name(), step("Next", 1));
}

const operandsOf = ({ operands }) => (operands?.length > 1 ? operands : []);
const litIndices = (place) => [...new Set([place, ...operandsOf(place)].flatMap(({ indices }) => indices))];

function placeView(hit, place, data, showWhole) {
  const { start, end } = data;
  const [operands, lit] = [operandsOf(place), new Set(litIndices(place))];
  const { altered_notes, missed_notes, indices } = place;
  const missed = rowsToNotes([...missed_notes, ...altered_notes]);
  const { notes, matched, roll } = markedRoll(data, lit, operands, missed, place.sung_line);
  const asked = { id: hit.piece, stamp: hit.stamp };
  const isApart = data === hit.roll && hit.more_rolls.length;
  const marks = {
    indices: isApart ? indices : [...lit],
    altered_notes,
    missed_notes,
    ...(!lit.size && { start, end }),
  };
  const views = staffOrRoll(
    roll,
    { ...asked, ...marks },
    { notes, ready: place.engraving, decorate: (svg) => colour(svg, operands) },
  );
  views.classList.toggle("with-roll", place.sung_line?.length > 0); // only the roll shows what was sung
  const { onTime } = views;
  const isCut = place.indices.length && place.end > end + 0.01;
  const [files, filesRemark] = placeDownloads(asked, place, data, [...lit]);
  const cut = `Only ${clock(end - start)} of this passage's ${clock(place.end - start)} is shown and played.`;
  return [
    views,
    isCut && h("p.remark.row.spread", null, cut, h("button", { onclick: showWhole }, "Show all")),
    placeFacts(place, missed.length),
    h(
      "div.row",
      null,
      playButton(h("button", null, "In context"), () => ({ notes, lit, start, end, onTime })),
      matched.length && playButton(h("button", null, "Alone"), () => ({ notes: matched, lit, onTime })),
      files,
    ),
    filesRemark,
    data === hit.roll && hit.more_rolls.map((more) => farOperand(asked, more, lit, operands)),
    operands.map(operandLegend),
  ];
}

/** The links, and a remark if they cannot name every note. Sound has the roll's context, and notation its bars. */
function placeDownloads(asked, { start, end, altered_notes, missed_notes }, roll, lit) {
  const marked = { ...asked, highlight: lit.slice(0, DOWNLOAD_MARKS) };
  const sound = { ...marked, start: roll.start, end: Math.max(roll.end, end) };
  const [altered, missed] = [altered_notes, missed_notes].map((rows) =>
    rows.slice(0, DOWNLOAD_FAULTS).map((row) => row.join(":")),
  );
  const score = { ...marked, start, end, altered_notes: altered, missed_notes: missed };
  const isCut =
    lit.length > DOWNLOAD_MARKS || Math.max(altered_notes.length, missed_notes.length) > DOWNLOAD_FAULTS;
  const most = `${count(DOWNLOAD_MARKS, "matched note")}, and ${DOWNLOAD_FAULTS} each of wrong and missing ones`;
  return [
    h("span.row.push", null, downloads(sound, sound.end - sound.start), scoreDownloads(score)),
    isCut && h("p.remark", null, `A download marks only the first ${most}.`),
  ];
}

function placeFacts(place, wrong) {
  const asked = place.matched.length + place.missed.length;
  return facts(
    h("b", null, placeName(place)),
    place.bar !== null && clock(place.start),
    place.track_name,
    place.transposition !== null && keyShift(place.transposition),
    place.tempo_ratio && tempo(place.tempo_ratio),
    asked && h(wrong ? "span.incomplete" : "span", null, `${asked - wrong} of ${asked} notes`),
    place.theme && themeLink(place),
    place.is_source && `the ${count(place.indices.length, "note")} that you chose`,
  );
}

function themeLink({ piece, stamp, theme }) {
  const pattern = theme.split("#p").at(-1);
  const href = url("/piece", { id: piece, stamp, pattern });
  return h("a.theme", { href, title: "This place is one of the piece's themes" }, `theme ${pattern}`);
}

/** An operand that lies elsewhere in the piece. */
function farOperand(asked, data, lit, operands) {
  const { notes, matched, roll } = markedRoll(data, lit, operands);
  const indices = matched.map(({ index }) => index);
  const views = staffOrRoll(roll, { ...asked, indices }, { notes, decorate: (svg) => colour(svg, operands) });
  const sound = () => ({ notes, lit, start: data.start, end: data.end, onTime: views.onTime });
  return [views, h("div.row", null, playButton(h("button", null, "In context"), sound))];
}

/** Give each operand's engraved notes its colour. */
function colour(svg, operands) {
  for (const [place, { indices }] of operands.entries()) {
    const own = [...svg.querySelectorAll("g.note")].filter(({ dataset }) =>
      indices.includes(Number(dataset.index)),
    );
    for (const note of own) note.style.setProperty("--lit", hue(operandHue(place))["--hue"]);
  }
}

const operandLegend = (operand, place) =>
  h(
    "div.legend.operand",
    { style: hue(operandHue(place)), title: operand.query },
    h("b", null, placeName(operand)),
    operand.transposition !== null && `, ${keyShift(operand.transposition)}`,
    ` ${operand.query}`,
  );

function score(value, convincing) {
  const meter = value >= 0 && value <= 1 && h("span.meter", { style: { "--share": percent(value) } });
  return [h("b", null, value.toFixed(2)), convincing === false ? h("small", null, "may be chance") : meter];
}

function explanation({ label, value, parts }, open) {
  const line = [h("b", null, String(Number(value.toPrecision(4)))), ` ${label}`];
  if (!parts.length) return h("p", null, line);
  return h(
    "details",
    { open },
    h("summary", null, line),
    parts.map((part) => explanation(part, false)),
  );
}
