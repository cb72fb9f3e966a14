// The lists of pieces and of patterns.
import { api, url } from "./api.js";
import { $, fill, h, showMessage, table } from "./dom.js";
import { byline, pieceLink, searchLink } from "./entries.js";
import { fieldButtons, hasTerm, without } from "./filters.js";
import { capital, clock, count } from "./format.js";
import { thumbnail } from "./roll.js";
import { playButton } from "./sound.js";
import { themeStaff } from "./staff.js";

const PAGE = 24;
const KINDS = ["theme", "subject", "countersubject", "section"];
const LISTS = {
  pieces: {
    show: pieceTable,
    example: 'composer:bach, title:"moonlight sonata", or any word of a name',
    filters: {
      "Under a minute": "seconds:<60",
      "Over ten minutes": "seconds:>600",
      "Over 5,000 notes": "notes:>5000",
    },
  },
  patterns: {
    show: (patterns) => h("div.tiles", null, patterns.map(patternCard)),
    example: "kind:theme composer:bach",
    filters: {
      ...Object.fromEntries(KINDS.map((kind) => [`${capital(kind)}s`, `kind:${kind}`])),
      "Heard 8 times or more": "occurrences:>=8",
    },
  },
};

export async function show(info) {
  const name = location.pathname.slice(1);
  const list = LISTS[name];
  const address = new URLSearchParams(location.search);
  const where = address.get("where") ?? "";
  const page = Math.max(Number.parseInt(address.get("page"), 10) || 1, 1);
  document.title = `${capital(name)} – polyindex`;
  $("#title").textContent = capital(name);
  $(".view").hidden = name !== "patterns";
  connectFilter(name, where, info);
  const { total, items, remarks = [] } = await api(name, { where, offset: (page - 1) * PAGE, limit: PAGE });
  const last = Math.ceil(total / PAGE);
  const turn = (label, to) =>
    h("a.button", { href: to >= 1 && to <= last && url(location.pathname, { where, page: to }) }, label);
  $("#title").append(h("span.faint", null, ` ${total.toLocaleString("en")}`));
  fill(
    $("#pages"),
    last &&
      (last > 1 || page > 1) && [
        turn("Previous", Math.min(page - 1, last)),
        h("span.faint", null, `Page ${page} of ${last}`),
        turn("Next", page + 1),
      ],
  );
  const told = remarks.map((remark) => h("p.remark", null, capital(remark)));
  if (items.length) return fill($("#entries"), told, list.show(items));
  const why = total
    ? "The list ends before this page."
    : (await info)[name]
      ? "Nothing passes this filter."
      : `The index holds no ${name}.`;
  fill($("#entries"), told, h("p.remark", null, why));
}

async function connectFilter(name, where, info) {
  const { example, filters } = LISTS[name];
  const input = Object.assign($("#filter").elements.where, { value: where, placeholder: example });
  const terms = Object.values(filters);
  const chips = Object.entries({ All: "", ...filters }).map(([label, term]) => {
    const isOn = term ? hasTerm(where, term) : !terms.some((each) => hasTerm(where, each));
    const rivals = terms.filter((each) => !term || each.split(":")[0] === term.split(":")[0]);
    const toggled = () => `${without(input.value, rivals)} ${isOn ? "" : term}`.trim();
    return [h("a.chip", { "aria-current": isOn }, label), toggled];
  });
  const link = () => {
    for (const [chip, toggled] of chips) chip.href = url(location.pathname, { where: toggled() });
  };
  input.addEventListener("input", () => {
    showMessage();
    link();
  });
  // The × applies at once. Deleting by key may be the start of another filter.
  input.addEventListener(
    "input",
    ({ inputType }) => where && !input.value && !inputType && input.form.requestSubmit(),
  );
  link();
  fill(
    $("#suggestions"),
    chips.map(([chip]) => chip),
  );
  $("#fields").append(...fieldButtons(input, name, await info));
}

function pieceTable(pieces) {
  const listed = table(pieces, {
    Piece: ({ id, title }) => [pieceLink(id, title), byline(id)],
    ...(pieces.some(({ composer }) => composer) && { Composer: ({ composer }) => composer }),
    "#Notes": ({ notes }) => notes.toLocaleString("en"),
    "#Length": ({ seconds }) => clock(seconds),
  });
  return h("div.card", null, listed);
}

function patternCard(pattern, place) {
  const { id, piece, stamp, title, composer, kind, size, notes, occurrences } = pattern;
  const roll = themeStaff(
    thumbnail(notes, KINDS.includes(kind) ? KINDS.indexOf(kind) : KINDS.length),
    pattern,
    false,
  );
  const hear = playButton(h("button.round", { "aria-label": `Play pattern ${place + 1}` }), () => ({
    notes,
    onTime: roll.onTime,
  }));
  const link = pieceLink(piece, title, { stamp, pattern: id.split("#p").at(-1) });
  link.classList.add("covering");
  return h(
    "article.card.tile",
    null,
    roll,
    h("div.row.named", null, h("div", null, h("h3", null, link), byline(id, composer)), hear),
    h(
      "div.row.spread",
      null,
      h("span.faint", null, `${capital(kind)}, ${count(size, "note")}, ${occurrences.length}×`),
      searchLink(pattern),
    ),
  );
}
