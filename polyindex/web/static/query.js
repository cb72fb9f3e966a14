// The query's text, and all the ways to write it. The text is the one source of truth.
import { api, latestOnly } from "./api.js";
import { $, fill, h, isTaken } from "./dom.js";
import { connectPiano } from "./piano.js";
import { makeRecorder, withoutLastNote } from "./recorder.js";
import { playButton } from "./sound.js";
import { Staff } from "./staff.js";

const PLACEHOLDERS = {
  melody: "E5 D#5 E5 D#5 E5 B4 D5 C5 A4\nor with lengths: G4:1 G4:1 G4:1 Eb4:4",
  structured: "#sum(#od3(bYaYA aYAYC) AYCIB)",
};

const isPatternId = (text) => /.#p\d+$/s.test(text);

export class Query {
  #form = $("#query");
  #box = this.#form.elements.q;
  #staff = new Staff($("#staff"), (text) => this.#write(text));
  #readMelody = latestOnly();
  #readFile = latestOnly();
  #melodyText = ""; // to go back to from a structured query
  #file;

  /** `onChange` is called after each edit. */
  constructor(onChange) {
    this.onChange = onChange;
    const write = (text) => this.#write(text);
    const editable = () => (isPatternId(this.text) ? this.#staff.text() : this.text);
    connectPiano(makeRecorder(editable, write, () => $("#timed").checked));
    playButton($("#hear"), () => ({ notes: this.#staff.notes, onTime: this.#staff.cursor.onTime }));
    $("#undo").addEventListener("click", () => write(withoutLastNote(editable())));
    $("#clear").addEventListener("click", () => write(""));
    this.#box.addEventListener("input", () => write(this.#box.value));
    for (const choice of this.#form.elements.kind)
      choice.addEventListener("change", () => this.#switchKind());
    addEventListener("keydown", (event) => this.#key(event));
    this.#takeFiles();
  }

  get text() {
    return this.#box.value.trim();
  }

  get isStructured() {
    return this.#form.elements.kind.value === "structured";
  }

  /** Put a text in the box, and show it back. */
  async show(text) {
    if (this.#box.value !== text) this.#box.value = text;
    const kind = this.#form.elements.kind;
    if (this.text)
      kind.value = this.text.startsWith("#") && !isPatternId(this.text) ? "structured" : "melody";
    this.#form.dataset.kind = kind.value;
    this.#box.placeholder = PLACEHOLDERS[kind.value];
    $("#source").hidden = true;
    this.#readMelody.cancel();
    const asked = { q: this.text, match: this.#form.elements.match.value };
    // A half-typed note leaves the last good melody in view, dimmed. The search says what is wrong.
    const melody =
      this.text && !this.isStructured ? await this.#readMelody("melody", asked).catch(() => undefined) : null;
    $("#staff").classList.toggle("stale", melody === undefined);
    $("#hear").disabled = !melody;
    if (melody !== undefined) this.#staff.show(melody, text);
  }

  #write(text) {
    this.#readFile.cancel();
    this.show(text);
    this.onChange();
  }

  /** A melody becomes the structured query of the chosen method, as a start for editing. */
  async #switchKind() {
    if (!this.isStructured) return this.#write(this.#melodyText);
    const chosen = this.#form.elements.method.value;
    const method = ["melody", "patterns"].includes(chosen) ? "nested" : chosen;
    this.#melodyText = this.text;
    const made = this.text && (await api("formulation", { q: this.text, method }).catch(() => ""));
    if (this.isStructured) this.#write(made.text ?? "");
  }

  #key(event) {
    const isFree = !isTaken(event) && !event.defaultPrevented && !this.isStructured;
    const isOnControl = event.target.matches("a, button, input, summary");
    if (
      event.key === "Enter" &&
      !event.shiftKey &&
      (event.target === this.#box || (isFree && !isOnControl))
    ) {
      this.#form.requestSubmit();
    } else if (isFree && event.key === "Backspace") $("#undo").click();
    else if (isFree && event.key === " " && event.target.matches("#piano, #staff")) $("#hear").click();
    else return;
    event.preventDefault();
  }

  #takeFiles() {
    const hasFiles = (event) => event.dataTransfer.types.includes("Files");
    $("#open").addEventListener("click", () => $("#file").click());
    $("#file").addEventListener("change", ({ target }) => {
      this.#load(target.files[0]);
      target.value = "";
    });
    $("#track").addEventListener("change", ({ target }) => this.#load(this.#file, target.value));
    addEventListener("dragover", (event) => {
      if (!hasFiles(event)) return;
      event.preventDefault();
      document.body.classList.add("dropping");
    });
    addEventListener("dragleave", () => document.body.classList.remove("dropping"));
    addEventListener("drop", (event) => {
      if (!hasFiles(event)) return;
      event.preventDefault();
      document.body.classList.remove("dropping");
      this.#load(event.dataTransfer.files[0]);
    });
  }

  async #load(file, track = "") {
    const melody = await this.#readFile("melody", { name: file.name, track }, file);
    this.#file = file;
    this.show(melody.text);
    this.#form.requestSubmit();
    const tracks = melody.tracks.map(({ number, name }) =>
      h("option", { value: number }, `Track ${number} ${name}`),
    );
    fill($("#track"), h("option", { value: "" }, "Top line of all tracks"), tracks).value = track;
    $("#track").hidden = tracks.length < 2;
    $("#source-name").textContent = melody.is_cut
      ? `The first ${melody.notes.length} notes of ${file.name}`
      : file.name;
    $("#source").hidden = false;
  }
}
