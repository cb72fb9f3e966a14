// Help with writing a filter.
import { h } from "./dom.js";

const FIELDS = {
  pieces: ["composer", "title", "path", "id", "notes", "seconds"],
  patterns: ["composer", "title", "path", "piece", "kind", "size", "occurrences", "rating"],
};

/** A button for each field of the "pieces" or the "patterns", which starts a condition on it in `input`. */
export const fieldButtons = (input, listed, { fields }) =>
  [...new Set([...FIELDS[listed], ...fields])].map((name) => {
    const onclick = () => {
      input.value = `${input.value.replace(/(^|\s)\w+:$/, "").trim()} ${name}:`.trim();
      input.focus();
    };
    const onpointerdown = (event) => event.preventDefault(); // leaving the input would apply half a filter
    return h("button.field", { type: "button", onclick, onpointerdown }, `${name}:`);
  });

export const hasTerm = (filter, term) => filter.split(/\s+/).includes(term);

/** The filter without any of the `terms`. */
export const without = (filter, terms) =>
  filter
    .split(" ")
    .filter((word) => !terms.includes(word))
    .join(" ")
    .trim();
