// Three ways to play: the keys on the screen, the computer's keyboard, and MIDI devices.
import { $, clamp, h, isTaken, percent, Problem } from "./dom.js";
import { isBlack, pitchName } from "./format.js";
import { press } from "./sound.js";

const [BELOW, ABOVE] = [5, 23]; // the keys on the screen, in semitones from the C that the letter A plays
const LETTERS = [..."AWSEDFTGYHUJKOLP;"]; // by place on a QWERTY keyboard, whatever the layout
const CODES = LETTERS.map((letter) => (letter === ";" ? "Semicolon" : `Key${letter}`));

/** Calls `onPress(pitch, seconds)` as each key goes down, and the function that it returns as the key comes up. */
export function connectPiano(onPress) {
  const piano = $("#piano");
  const held = new Map(); // by what holds the key: a pointer, a letter or a device's note
  let middle = 60;

  // Times come from the events, which stay true while the page is busy.
  function down({ timeStamp }, holder, pitch, velocity) {
    up({ timeStamp }, holder);
    const key = piano.querySelector(`[data-pitch="${pitch}"]`);
    key?.classList.add("down");
    held.set(holder, [
      press(pitch, velocity),
      onPress(pitch, timeStamp / 1000),
      () => key?.classList.remove("down"),
    ]);
  }

  function up({ timeStamp }, holder) {
    held.get(holder)?.forEach((release) => release(timeStamp / 1000));
    held.delete(holder);
  }

  function shift(octaves) {
    middle = clamp(middle + 12 * octaves, 24, 96);
    piano.replaceChildren(...makeKeys(middle));
  }

  piano.addEventListener("pointerdown", (event) => {
    const key = event.target.closest("[data-pitch]");
    if (key && !event.button) down(event, `pointer ${event.pointerId}`, Number(key.dataset.pitch));
  });
  for (const type of ["pointerup", "pointercancel"])
    addEventListener(type, (event) => up(event, `pointer ${event.pointerId}`));
  addEventListener("keydown", (event) => {
    if (isTaken(event) || event.repeat || !piano.offsetParent) return;
    if (CODES.includes(event.code)) down(event, event.code, middle + CODES.indexOf(event.code));
    else if (event.code === "KeyZ" || event.code === "KeyX") shift(event.code === "KeyZ" ? -1 : 1);
  });
  addEventListener("keyup", (event) => up(event, event.code));
  addEventListener("blur", (event) => [...held.keys()].forEach((holder) => up(event, holder)));
  $("#lower").addEventListener("click", () => shift(-1));
  $("#higher").addEventListener("click", () => shift(1));
  $("#midi").addEventListener("click", () =>
    connectMidi((event) => {
      const [status, pitch, velocity] = event.data;
      if (status >> 4 === 9 && velocity && piano.offsetParent) down(event, pitch, pitch, velocity);
      else if (status >> 4 === 8 || status >> 4 === 9) up(event, pitch);
    }),
  );
  shift(0);
}

function makeKeys(middle) {
  const pitches = Array.from({ length: BELOW + ABOVE + 1 }, (_, place) => middle - BELOW + place);
  const whites = pitches.filter((pitch) => !isBlack(pitch));
  return pitches.map((pitch) => {
    const left = percent(whites.filter((white) => white < pitch).length / whites.length);
    return h(
      isBlack(pitch) ? "div.key.black" : "div.key.white",
      {
        "data-pitch": pitch,
        role: "button",
        "aria-label": pitchName(pitch),
        style: { left, "--width": percent(1 / whites.length) },
      },
      pitch % 12 === 0 && h("b", null, pitchName(pitch)),
      h("span", null, LETTERS[pitch - middle]),
    );
  });
}

async function connectMidi(onMessage) {
  if (!navigator.requestMIDIAccess) {
    throw new Problem("MIDI devices need a browser with Web MIDI, and a page on localhost or https.");
  }
  const access = await navigator.requestMIDIAccess().catch(() => {
    throw new Problem("The browser refused access to MIDI devices: allow it in this site's settings.");
  });
  access.onstatechange = () => {
    const inputs = [...access.inputs.values()];
    for (const input of inputs) input.onmidimessage = onMessage;
    $("#midi").lastChild.data =
      inputs.length > 1 ? `${inputs.length} devices` : (inputs[0]?.name ?? "No device");
    $("#midi").classList.toggle("on", inputs.length > 0);
  };
  access.onstatechange();
}
