// Queries that come from somewhere: a file, the microphone, or a selection in a piece.
import { api, latestOnly } from "./api.js";
import { $, fill, h, showMessage } from "./dom.js";
import { count } from "./format.js";
import { connectMicrophone } from "./singing.js";
import { follow, listsEvery, replace, state } from "./state.js";

const latest = latestOnly();

export function connectFiles() {
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  follow((cause) => {
    if (cause !== "option") latest.cancel();
    showOrigin();
  });
  connectMicrophone(load);
  $("#open").addEventListener("click", () => $("#file").click());
  $("#file").addEventListener("change", ({ target }) => {
    load(target.files[0]);
    target.value = "";
  });
  $("#track").addEventListener("change", ({ target }) => load(state.file.blob, target.value));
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
    load(event.dataTransfer.files[0]);
  });
}

async function load(blob, track = "") {
  showMessage();
  const line = track === "top" ? { top_line: true } : { track };
  const melody = await latest(api("melody", { name: blob.name, ...line }, blob));
  replace({ q: melody.text, file: { ...melody, blob, track } }, "submit");
}

function showOrigin() {
  const { file, source, kind } = state;
  $("#source").hidden = !(file || source) || kind !== "melody";
  $("#source-name").textContent = file ? describeFile(file) : describeSelection(state);
  $("#track").hidden = !file || (file.tracks.length < 2 && !file.track && !file.text.includes("["));
  if (!file) return;
  const tracks = file.tracks.map(({ number, name }) =>
    h("option", { value: number }, `Track ${number} ${name}`),
  );
  const whole = [h("option", { value: "" }, "All notes"), h("option", { value: "top" }, "Top line")];
  fill($("#track"), whole, tracks).value = file.track;
}

function describeFile({ is_cut, is_sung, notes, blob }) {
  if (is_sung) return "The notes that were heard. Edit them to search for notes instead.";
  return is_cut ? `The first ${notes.length} notes of ${blob.name}` : blob.name;
}

function describeSelection({ q, source, notes }) {
  const [selected, written] = [notes.split(".").length, q.match(/[A-G][#b]*-?\d/g)?.length];
  const isCut = !q.includes("#p") && written < selected;
  const use = listsEvery() ? "Only those are listed." : "All are searched for, until you edit it.";
  return `${count(selected, "note")} of ${source}${isCut ? `. The text has ${written} of them. ${use}` : ""}`;
}
