// The search page's switches. Each has the name of the part of the state that it shows and changes.
import { $, h } from "./dom.js";
import { fieldButtons } from "./filters.js";
import { change, effective, follow, state, usesWords } from "./state.js";

const form = $("#query");
const switches = [...document.querySelectorAll(".search :is(input, select)[name]:not([name=view])")];

/** The server names the command line's flags. Here, say which control does the same. */
const ADVICE = {
  "use --match contour": "under Match, choose Contour",
  "use --top-line or --track": "tick “Top line only”",
  "--across-parts": "“Across parts”",
  "--slowest changes that": "“However slow” changes that",
  "only in 'polyindex find'": "only under “Every occurrence”",
};

export function withControls(message) {
  const notation = (flag, name) => {
    const option = [...form.elements.notation.options].find(({ value }) => value === name);
    return option ? `choose “${option.text}” beside “Typed as”` : flag;
  };
  const replaced = Object.entries(ADVICE).reduce((text, pair) => text.replace(...pair), message);
  return replaced.replace(/(?:use|say so with) --notation (\w+)/g, notation);
}

export async function connectControls(info) {
  const { where, words } = form.elements;
  follow(showSwitches);
  for (const control of switches.filter(({ name }) => name !== "kind"))
    control.addEventListener("change", () => take(control));
  where.addEventListener("input", () => where.value || take(where)); // its × is no "change"
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    change({ where: where.value.trim() }, "submit");
  });
  const totals = await info;
  words.classList.toggle("useful", "all" in totals.words);
  $("#fields").append(...fieldButtons(where, "pieces", totals));
  const counted = [...$("#count-by").options].map(({ value }) => value);
  const more = totals.fields.filter((name) => !counted.includes(name));
  $("#count-by").append(...more.map((value) => h("option", { value }, value)));
}

function take({ name, type, checked, value }) {
  const given = type === "checkbox" && !checked ? "" : value.trim();
  if (given === effective()[name]) return;
  // Whoever asks for the rhythm vouches for its lengths.
  const vouches = name === "match" || name === "any_rhythm";
  change({ [name]: given, ...(vouches && { guessed: "" }) });
}

function showSwitches(cause, before) {
  const shown = effective();
  for (const control of switches) {
    const { name, type } = control;
    if (type === "radio" || type === "checkbox") control.checked = control.value === shown[name];
    else if (type === "select-one") choose(control, shown[name]);
    else if (cause === "address" || before[name] !== state[name]) control.value = shown[name];
  }
  for (const choice of form.elements.match) choice.disabled = usesWords();
  const { kind, list, q, source, top_line } = shown;
  const chords = Boolean(q.includes("[") || source || top_line);
  Object.assign($(".search").dataset, { kind, list, chords, words: usesWords(), blank: !q.trim() });
}

/** An address may name a choice that is not listed, such as a notation's alias. */
function choose(list, value) {
  list.value = value;
  if (list.selectedIndex < 0) list.append(h("option", { value, selected: true }, value));
}
