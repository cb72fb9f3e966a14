// The search page: it runs the search that the state describes, and shows the answer where it can be seen.
import { api, latestOnly } from "./api.js";
import { connectControls, withControls } from "./controls.js";
import { $, fill, h, icon, sentence, showMessage } from "./dom.js";
import { heading } from "./entries.js";
import { connectFiles } from "./files.js";
import { count } from "./format.js";
import { hitCard } from "./hit.js";
import { findOccurrences, showOccurrences } from "./occurrences.js";
import { connectQuery, noteCount } from "./query.js";
import { restoreScroll } from "./scrolling.js";
import { stop } from "./sound.js";
import { lineWidth, showsStaves } from "./staff.js";
import {
  change,
  DEFAULTS,
  effective,
  follow,
  followAddress,
  keepAddress,
  listsEvery,
  state,
  writeAddress,
} from "./state.js";
import { showWelcome } from "./welcome.js";

const MAX_TOP = 195;
const PAUSE = 600; // milliseconds after the last edit at which the search runs by itself
const ENOUGH = 5; // notes before it does
const CARD_EDGES = 40; // pixels, at most
const CHANGED = "The piece has changed since these notes were selected, so their text is searched for.";
const GUESSED = "Some lengths are only guesses, so the rhythm is left out.";

const latest = latestOnly();
let timer;
let running;

export async function show(info) {
  follow(changed);
  connectControls(info);
  connectQuery();
  connectFiles();
  connectPeek();
  addEventListener("popstate", followAddress);
  followAddress();
  await running;
}

function changed(cause) {
  clearTimeout(timer);
  latest.cancel();
  showMessage();
  $("#results").ariaBusy = true;
  if (cause === "edit" && state.q.trim()) timer = setTimeout(() => run(cause), PAUSE);
  else running = run(cause);
}

function clear() {
  for (const part of ["#summary", "#results", "#peek"]) fill($(part));
}

async function run(cause) {
  if (cause !== "address") writeAddress(cause === "more");
  const q = state.q.trim();
  document.title = q ? `${q.slice(0, 60)} – polyindex` : "polyindex";
  try {
    const draw = await latest(answer(q, cause));
    const kept = cause === "more" ? [...document.querySelectorAll(".hit")] : [];
    if (!kept.length && $("#results [aria-pressed=true]")) stop();
    clear();
    draw(kept);
    if (cause !== "more" && cause !== "address") reveal(cause === "submit");
  } catch (error) {
    showMessage(withControls(error.message));
    clear();
  }
  $("#results").ariaBusy = null;
  restoreScroll(cause === "address");
}

/** A function that shows what there is to say to the state. */
async function answer(q, cause) {
  if (!q) return showWelcome;
  const asked = { ...effective(), q };
  const advice = cause === "edit" && (await whatIsLacking(q));
  if (advice) return () => fill($("#results"), h("p.remark", null, advice));
  const [find, draw] = listsEvery() ? [findOccurrences, showOccurrences] : [findHits, showHits];
  const found = await find(asked);
  const remarks = [...(found.remarks ?? []), asked.guessed && GUESSED].filter(Boolean);
  return (kept) => {
    draw(found, asked, kept);
    $("#results").prepend(...remarks.map((remark) => h("p.remark", null, sentence(withControls(remark)))));
    $("#summary").append(...[shareButton()].filter(Boolean));
    $("#peek").prepend($("#summary h2").textContent);
    keepAddress();
  };
}

async function whatIsLacking(q) {
  if (state.kind === "structured") return !q.endsWith(")") && "Close the bracket, or press Enter to search.";
  // Notes may run together, so words alone do not count them.
  const notes = q.split(/[\s,]+/).length >= ENOUGH ? ENOUGH : await noteCount();
  return notes < ENOUGH && `The search runs by itself from ${ENOUGH} notes on. Add more, or press Search.`;
}

const staffWidth = () => (showsStaves() ? lineWidth($("#results").clientWidth - CARD_EDGES) : null);

/** Singing and selections are searched for as they are, and not as their text, until that is edited. */
async function findHits({ q, file, source, stamp, notes, ...rest }) {
  const { method, match, notation, words, top_line, where, explain, top } = rest;
  const options = { method, match, notation, words, top_line, where, explain, top, width: staffWidth() };
  const isMelody = rest.kind === "melody";
  if (file?.is_sung && isMelody) return api("results", { ...options, name: file.blob.name }, file.blob);
  if (!source || !notes || !isMelody) return api("results", { q, ...options });
  try {
    return await api("selection/results", options, {
      id: source,
      stamp,
      indices: notes.split(".").map(Number),
    });
  } catch (error) {
    if (![404, 409].includes(error.status)) throw error;
    const found = await api("results", { q, ...options });
    return { ...found, remarks: [CHANGED, ...found.remarks] };
  }
}

/** Cards that are `kept` from a shorter list stay as they are, so that the page does not jump. */
function showHits({ hits, read_as }, asked, kept) {
  const [top, strong] = [Number(asked.top), hits.filter((hit) => hit.convincing !== false).length];
  const title = strong ? `${strong === top ? "The best " : ""}${count(strong, "piece")}` : "No clear match";
  const weak =
    strong && strong < hits.length && h("span.faint", null, ` and ${hits.length - strong} less likely`);
  const isSung = hits.some((hit) => hit.sung_line.length);
  const legend = [
    h("span.legend.lit", null, "found"),
    isSung ? h("span.legend.sung", null, "you sang") : h("span.legend.missed", null, "yours, not there"),
  ];
  const more = () => change({ top: String(Math.min(top + Number(DEFAULTS.top), MAX_TOP)) }, "more");
  fill($("#summary"), h("h2", null, title, weak), hits.length && h("span.row.push", null, legend));
  fill($("#peek"), strong && `: ${heading(hits[0].piece, hits[0].title)}`);
  fill(
    $("#results"),
    read_as && h("p.faint.read-as", null, "Read as ", h("code", null, read_as)),
    hits.map((hit, place) => (kept[place]?.dataset.id === hit.id ? kept[place] : hitCard(hit, place + 1))),
    hits.length === top &&
      (top < MAX_TOP
        ? h("button.more", { onclick: more }, "Show more")
        : h(
            "p.remark",
            null,
            `The list ends at ${top} hits. A filter, or Every occurrence, reaches the rest.`,
          )),
  );
}

function shareButton() {
  const copy = async ({ currentTarget }) => {
    await navigator.clipboard.writeText(location.href);
    currentTarget.lastChild.data = "Copied";
  };
  return navigator.clipboard && h("button.quiet", { onclick: copy }, icon("link"), "Copy link");
}

/** Results that lie below the form are scrolled to only on request, since a finger may be on the piano. */
function reveal(isAsked) {
  const { top } = $(".found").getBoundingClientRect();
  if (top < 0 || (isAsked && top > innerHeight / 2)) $(".found").scrollIntoView();
}

/** While the results are below the window, a bar at its foot names the first and leads to them. */
function connectPeek() {
  const watch = (entries) => {
    const { isIntersecting, boundingClientRect } = entries.at(-1);
    $("#peek").hidden = isIntersecting || boundingClientRect.top < 0;
  };
  new IntersectionObserver(watch, { rootMargin: "0px 0px -120px" }).observe($(".found"));
  $("#peek").addEventListener("click", () => reveal(true));
}
