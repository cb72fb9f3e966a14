// What the search page shows before there is a query.
import { api, url } from "./api.js";
import { $, fill, h } from "./dom.js";
import { byline, heading } from "./entries.js";
import { rowsToNotes } from "./notes.js";
import { thumbnail } from "./roll.js";
import { playButton } from "./sound.js";
import { themeStaff } from "./staff.js";

const PROMISE =
  "Play a few notes in any key and at any speed. The tune is found in whichever voice it hides, and a wrong note or two need not matter.";

let examples;

export function showWelcome() {
  const cards = h("div.tiles");
  fill(
    $("#results"),
    h("div.welcome", null, h("h1", null, "Where have I heard that?"), h("p", null, PROMISE)),
    cards,
  );
  examples ??= api("examples");
  examples.then((found) => {
    if (found.length) cards.before(h("h2.label", null, "Or try one from this collection"));
    fill(cards, found.map(exampleCard));
  });
}

function exampleCard({ id, title, composer, indices, melody }) {
  const [notes, name] = [rowsToNotes(melody.notes), heading(id, title)];
  const roll = themeStaff(thumbnail(notes), { piece: id, indices, notes }, false);
  const hear = playButton(h("button.round", { "aria-label": `Play ${name}` }), () => ({
    notes,
    onTime: roll.onTime,
  }));
  const link = h("a.title.covering", { href: url("/", { q: melody.text }) }, name);
  return h(
    "article.card.tile",
    null,
    roll,
    h("div.row.named", null, h("div", null, h("h3", null, link), byline(id, composer)), hear),
  );
}
