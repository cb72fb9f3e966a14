// Three ways to play: the keys on the screen, the computer's keyboard, and MIDI devices.
import { $, clamp, h, isTaken, Problem, percent, showMessage } from "./dom.js";
import { isBlack, pitchName } from "./format.js";
import { press } from "./sound.js";

const [BELOW, ABOVE] = [5, 23]; // the keys on the screen, in semitones from the C that the letter A plays
const [FINGER, OCTAVE] = [38, 8]; // pixels that a white key needs under a finger; the fewest white keys
const LETTERS = [..."AWSEDFTGYHUJKOLP;"]; // by place on a QWERTY keyboard, whatever the layout
const CODES = LETTERS.map((letter) => (letter === ";" ? "Semicolon" : `Key${letter}`));

/** Calls `onPress(pitch, seconds, withShift)` as a key goes down, and the function that it returns as it comes up. */
export function connectPiano(onPress) {
  const piano = $("#piano");
  const held = new Map(); // by what holds the key: a pointer, a letter or a device's note
  let middle = 60;

  // Times come from the events, which stay true while the page is busy.
  function down({ timeStamp, shiftKey }, holder, pitch, velocity) {
    // Else Enter would go to whichever control was used last.
    if (!document.activeElement.matches("textarea, input[type=search]")) piano.focus({ preventScroll: true });
    up({ timeStamp }, holder);
    const key = piano.querySelector(`[data-pitch="${pitch}"]`);
    key?.classList.add("down");
    held.set(holder, [
      press(pitch, velocity),
      onPress(pitch, timeStamp / 1000, shiftKey),
      () => key?.classList.remove("down"),
    ]);
  }

  function up({ timeStamp }, holder) {
    for (const release of held.get(holder) ?? []) release(timeStamp / 1000);
    held.delete(holder);
  }

  function shift(octaves) {
    middle = clamp(middle + 12 * octaves, 24, 96);
    piano.replaceChildren(...makeKeys(middle, piano.clientWidth));
  }

  piano.addEventListener("pointerdown", (event) => {
    const key = event.target.closest("[data-pitch]");
    if (key && !event.button) down(event, `pointer ${event.pointerId}`, Number(key.dataset.pitch));
  });
  for (const type of ["pointerup", "pointercancel"])
    addEventListener(type, (event) => up(event, `pointer ${event.pointerId}`));
  addEventListener("keydown", (event) => {
    const octaves = { KeyZ: -1, KeyX: 1 }[event.code];
    if (isTaken(event) || !piano.offsetParent || !(octaves || CODES.includes(event.code))) return;
    event.preventDefault(); // a list would take the letter for a choice
    if (event.repeat) return;
    if (octaves) shift(octaves);
    else down(event, event.code, middle + CODES.indexOf(event.code));
  });
  addEventListener("keyup", (event) => up(event, event.code));
  addEventListener("blur", (event) => {
    for (const holder of held.keys()) up(event, holder);
  });
  $("#lower").addEventListener("click", () => shift(-1));
  $("#higher").addEventListener("click", () => shift(1));
  $("#midi").addEventListener("click", () =>
    connectMidi((event) => {
      const [status, pitch, velocity] = event.data;
      if (status >> 4 === 9 && velocity && piano.offsetParent) down(event, pitch, pitch, velocity);
      else if (status >> 4 === 8 || status >> 4 === 9) up(event, pitch);
    }),
  );
  new ResizeObserver(() => shift(0)).observe(piano);
}

/** All the keys or, where they would be too narrow for a finger, as many as fit from the C up. */
function pitchesToShow(middle, width) {
  const all = Array.from({ length: BELOW + ABOVE + 1 }, (_, place) => middle - BELOW + place);
  const whites = all.filter((pitch) => pitch >= middle && !isBlack(pitch));
  const highest = whites[Math.max(Math.floor(width / FINGER), OCTAVE) - 1];
  const isForFingers = matchMedia("(pointer: coarse), (width < 32rem)").matches;
  return isForFingers && highest ? all.filter((pitch) => pitch >= middle && pitch <= highest) : all;
}

function makeKeys(middle, width) {
  const pitches = pitchesToShow(middle, width);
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
  showMessage();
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
