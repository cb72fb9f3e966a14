// Three ways to play: the keys on the screen, the computer's keyboard, and MIDI devices.
import { $, clamp, h, isTaken, percent } from "./dom.js";
import { isBlack, pitchName } from "./format.js";
import { press } from "./sound.js";

const [BELOW, ABOVE] = [5, 23]; // the keys on the screen, in semitones from the C that the letter A plays
const LETTERS = [..."AWSEDFTGYHUJKOLP;"]; // by place on a QWERTY keyboard, whatever the layout
const CODES = LETTERS.map((letter) => (letter === ";" ? "Semicolon" : `Key${letter}`));

/** Calls `onPress(pitch)` for each key that goes down. That returns the function to call when it comes up. */
export function connectPiano(onPress) {
  const piano = $("#piano");
  const held = new Map(); // by what holds the key: a pointer, a letter or a device's note
  let middle = 60;

  function down(holder, pitch, velocity) {
    up(holder);
    const key = piano.querySelector(`[data-pitch="${pitch}"]`);
    key?.classList.add("down");
    held.set(holder, [press(pitch, velocity), onPress(pitch), () => key?.classList.remove("down")]);
  }

  function up(holder) {
    held.get(holder)?.forEach((release) => release());
    held.delete(holder);
  }

  function shift(octaves) {
    middle = clamp(middle + 12 * octaves, 24, 96);
    piano.replaceChildren(...makeKeys(middle));
  }

  piano.addEventListener("pointerdown", ({ target, pointerId, button }) => {
    const key = target.closest("[data-pitch]");
    if (key && !button) down(`pointer ${pointerId}`, Number(key.dataset.pitch));
  });
  for (const type of ["pointerup", "pointercancel"])
    addEventListener(type, (event) => up(`pointer ${event.pointerId}`));
  addEventListener("keydown", (event) => {
    if (isTaken(event) || event.repeat || !piano.offsetParent) return;
    if (CODES.includes(event.code)) down(event.code, middle + CODES.indexOf(event.code));
    else if (event.code === "KeyZ" || event.code === "KeyX") shift(event.code === "KeyZ" ? -1 : 1);
  });
  addEventListener("keyup", ({ code }) => up(code));
  addEventListener("blur", () => [...held.keys()].forEach(up));
  $("#lower").addEventListener("click", () => shift(-1));
  $("#higher").addEventListener("click", () => shift(1));
  $("#midi").addEventListener("click", () =>
    connectMidi(({ data: [status, pitch, velocity] }) => {
      if (status >> 4 === 9 && velocity && piano.offsetParent) down(pitch, pitch, velocity);
      else if (status >> 4 === 8 || status >> 4 === 9) up(pitch);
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
    throw new Error("MIDI devices need a browser with Web MIDI, and a page on localhost or https.");
  }
  const access = await navigator.requestMIDIAccess().catch(() => {
    throw new Error("The browser refused access to MIDI devices: allow it in this site's settings.");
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
