// Making elements. Strings only ever become text nodes, so a title cannot become markup.

const ICONS = {
  play: "M7 4.5v15l12.5-7.5z",
  stop: "M6.5 6.5h11v11h-11z",
  search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13zM15.5 15.5 20 20",
  download: "M12 4v11m-4.5-4.5L12 15l4.5-4.5M5 19.5h14",
  file: "M12 15V4M7.5 8.5 12 4l4.5 4.5M5 19.5h14",
  undo: "M9 5 4 10l5 5M4 10h11a5 4.5 0 0 1 0 9h-3",
  redo: "m15 5 5 5-5 5m5-5H9a5 4.5 0 0 0 0 9h3",
  previous: "m14.5 6-6 6 6 6",
  next: "m9.5 6 6 6-6 6",
  close: "m6 6 12 12m0-12L6 18",
  plug: "M9 3v5m6-5v5M6 8h12v4a6 6 0 0 1-12 0zM12 18v3",
  link: "M10 14a4 4 0 0 0 6 0l3-3a4 4 0 0 0-6-6l-1 1m2 4a4 4 0 0 0-6 0l-3 3a4 4 0 0 0 6 6l1-1",
  microphone: "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM5.5 11a6.5 6.5 0 0 0 13 0M12 17.5V21",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
};

export const $ = (selector) => document.querySelector(selector);

/** An element from "tag.class.class". Attributes named "on…" are listeners, and `style` is an object. */
export function h(name, attributes, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes ?? {})) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "style") for (const rule of Object.entries(value)) element.style.setProperty(...rule);
    else if (value != null && value !== false) element.setAttribute(key, value);
  }
  return fill(element, ...children);
}

/** Replace an element's children. Lists are flattened, and false or empty ones left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

/** A table with a column for each of `cells`: its heading, after a "#" for numbers, and a function of the row. */
export function table(rows, cells) {
  const line = (tag, content) =>
    h(
      "tr",
      null,
      Object.keys(cells).map((name) => h(name.startsWith("#") ? `${tag}.number` : tag, null, content(name))),
    );
  const body = rows.map((row) => line("td", (name) => cells[name](row)));
  return h(
    "table",
    null,
    h(
      "thead",
      null,
      line("th", (name) => name.replace(/^#/, "")),
    ),
    h("tbody", null, body),
  );
}

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  path.setAttribute("d", ICONS[name]);
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.classList.add("icon", name);
  svg.append(path);
  return svg;
}

export function addIcons(root) {
  for (const element of root.querySelectorAll("[data-icon]")) element.prepend(icon(element.dataset.icon));
}

/** An error whose message is written for the user. */
export class Problem extends Error {}

/** Show an error, or with no text clear it. Lines after the first may point at a place in the query. */
export function showMessage(text = "") {
  const [first, ...more] = text.split("\n");
  const pointing = more.filter((line) => line.startsWith("  "));
  const advice = more.filter((line) => !line.startsWith("  "));
  const parts = [
    h("strong", null, sentence(first)),
    pointing.length && h("pre", null, pointing.join("\n")),
    advice.map((line) => h("p", null, line)),
  ];
  const close = h("button.quiet", { "aria-label": "Dismiss", onclick: () => showMessage() }, icon("close"));
  fill($("#message"), text && h("div.error", null, parts, close));
}

/** With a capital, unless it starts with a name that the user wrote, such as tune.mid or #sum. */
export const sentence = (text) => text.replace(/^[a-z](?=[a-z]*[ ,])/, (letter) => letter.toUpperCase());

export const percent = (share) => `${(100 * share).toFixed(3)}%`;

export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/** Whether a key press belongs to a text field or to a shortcut of the browser. */
export function isTaken(event) {
  const isTyping = event.target.matches("textarea, input[type=search]");
  return isTyping || event.ctrlKey || event.metaKey || event.altKey;
}

/** A clicked button would keep the focus, and the next Enter would press it again. Pass it on to `heir()`. */
export function keepEnterFor(root, heir) {
  root.addEventListener("click", ({ detail, target, pointerType }) => {
    const isClicked = detail > 0 && target.closest("button:not(.field)");
    if (isClicked && (pointerType !== "touch" || !heir().matches("textarea")))
      heir().focus({ preventScroll: true });
  });
}

/** Call `move` as the pressed pointer moves, and `end` when it is let go or the browser takes it to scroll. */
export function drag(element, press, move, end) {
  const listening = new AbortController();
  element.setPointerCapture(press.pointerId);
  element.addEventListener("pointermove", move, { signal: listening.signal });
  for (const type of ["pointerup", "pointercancel"]) {
    const finish = (event) => {
      listening.abort();
      end(event);
    };
    element.addEventListener(type, finish, { signal: listening.signal });
  }
}
