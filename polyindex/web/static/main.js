// Every page is this one document, filled by the module for its path.
import { api } from "./api.js";
import { $, addIcons, Problem, showMessage } from "./dom.js";
import { count } from "./format.js";
import { restoreScroll } from "./scrolling.js";
import { makeSwitch } from "./staff.js";

const PAGES = {
  "/": "search",
  "/piece": "piece",
  "/pieces": "browse",
  "/patterns": "browse",
  "/docs": "docs",
};

const page = PAGES[location.pathname];
const template = $(`#${page}-page`);
$("#main").hidden = true; // until its controls work, so that nothing typed is lost
if (template) $("#main").replaceChildren(template.content);
addIcons(document);
if ($(".view")) makeSwitch($(".view"));
$(`nav a[href="${location.pathname}"]`)?.setAttribute("aria-current", "page");

const info = api("info").then((totals) => {
  const parts = [count(totals.pieces, "piece"), count(totals.notes, "note")];
  if (totals.patterns) parts.push(count(totals.patterns, "pattern"));
  $("#totals").textContent = parts.join(" · ");
  return totals;
});

addEventListener("unhandledrejection", (event) => {
  showMessage(event.reason.message);
  if (event.reason instanceof Problem) event.preventDefault();
});
const { show } = await import(`./${page}.js`);
$("#main").hidden = false;
show(info).then(() => restoreScroll());
