// A small piano-like synthesiser, and a player that plays one passage at a time.
import { clamp, icon } from "./dom.js";
import { extent } from "./notes.js";

const HARMONICS = [0, 1, 0.5, 0.24, 0.16, 0.07, 0.05, 0.025, 0.015];
const AHEAD = 1.5; // seconds that are scheduled: a background tab's timers fire only once a second
const LONGEST = 6; // seconds, by which a struck tone has died away
const BACKGROUND = 0.3; // loudness of the other notes beside lit ones
const MAX_STRIKES = 120; // scheduled at one go; more would stall the audio thread

let audio, wave, output, playing;

function wake() {
  if (!audio) {
    audio = new AudioContext();
    wave = new PeriodicWave(audio, { imag: HARMONICS });
    output = new DynamicsCompressorNode(audio, { threshold: -16 });
    output.connect(audio.destination);
  }
  audio.resume();
}

/** Start a tone, and return the function that damps it at a given time. */
function strike(pitch, loudness, at, destination) {
  const frequency = Math.min(440 * 2 ** ((pitch - 69) / 12), audio.sampleRate / 2);
  const bright = (times) => Math.min(frequency * times + 300, audio.sampleRate / 2);
  const string = new OscillatorNode(audio, { frequency, periodicWave: wave });
  const felt = new BiquadFilterNode(audio, { frequency: bright(7), Q: 0 });
  const level = new GainNode(audio, { gain: 0 });
  felt.frequency.setTargetAtTime(bright(1.5), at, 0.35);
  level.gain.setTargetAtTime(0.3 * loudness, at, 0.003);
  level.gain.setTargetAtTime(0, at + 0.02, 1.3 * (261 / frequency) ** 0.35);
  string.connect(felt).connect(level).connect(destination);
  string.start(at);
  string.stop(at + LONGEST);
  return (when) => {
    const damped = Math.min(Math.max(when, at + 0.08), at + LONGEST);
    level.gain.setTargetAtTime(0, damped, 0.05);
    string.stop(damped + 0.3);
  };
}

/** Sound a key, and return the function that lets it go. */
export function press(pitch, velocity = 90) {
  wake();
  const damp = strike(pitch, velocity / 127, audio.currentTime, output);
  return () => damp(audio.currentTime);
}

export const stop = () => playing?.stop();

/** Carry on with the notes that `isHeard` lets through now. */
export const remix = () => playing?.remix();

/**
 * Play `notes` from `start` to `end`, by default all. Those whose index is in the set `lit` stand out.
 * `onTime` gets the time at each frame, and null at the end. Notes that fail `isHeard` are left out.
 */
export function play({ notes, lit, start = extent(notes).start, end = extent(notes).end, onTime, isHeard }) {
  stop();
  wake();
  const origin = audio.currentTime + 0.06 - start;
  const now = () => audio.currentTime - origin;
  const from = (time) => perform(notes.filter(isHeard ?? Boolean), lit, origin, time, end);
  let [voices, frame] = [from(start), 0];

  function animate() {
    onTime?.(clamp(now(), start, end));
    frame = requestAnimationFrame(animate);
  }
  const timer = setInterval(() => (now() > end + 0.1 ? stop() : voices.schedule()), 100);
  playing = {
    remix() {
      if (!isHeard) return;
      voices.silence();
      voices = from(Math.max(now() + 0.02, start));
    },
    stop() {
      playing = null;
      clearInterval(timer);
      cancelAnimationFrame(frame);
      voices.silence();
      onTime?.(null);
    },
  };
  animate();
}

/** Strike the notes between two times, a little ahead at each `schedule`. Their time 0 is `origin` on the clock. */
function perform(notes, lit, origin, start, end) {
  const bus = new GainNode(audio);
  bus.connect(output);
  const due = notes.filter(
    ({ onset, duration }) => onset < end && (onset >= start || onset + duration > start + 0.1),
  );
  let next = 0;

  function schedule() {
    const now = audio.currentTime - origin;
    for (let struck = 0; next < due.length && due[next].onset < now + AHEAD && struck < MAX_STRIKES; next++) {
      const { index, onset, duration, pitch, velocity = 90 } = due[next];
      if (Math.max(onset, start) < now - 0.2) continue;
      const loudness = lit?.has(index) ? 0.85 : (velocity / 127) * (lit?.size ? BACKGROUND : 0.7);
      strike(pitch, loudness, origin + Math.max(onset, start), bus)(origin + Math.min(onset + duration, end));
      struck++;
    }
  }
  function silence() {
    bus.gain.setTargetAtTime(0, audio.currentTime, 0.03);
    setTimeout(() => bus.disconnect(), 300);
  }
  schedule();
  return { schedule, silence };
}

/** Make a button play what `passage()` gives (options of `play`, or a promise of them), and stop it again. */
export function playButton(button, passage) {
  button.prepend(icon("play"), icon("stop"));
  button.setAttribute("aria-pressed", false);
  button.addEventListener("click", async () => {
    if (button.getAttribute("aria-pressed") === "true") return stop();
    const options = await passage();
    const onTime = (time) => {
      if (time === null) button.setAttribute("aria-pressed", false);
      options.onTime?.(time);
    };
    play({ ...options, onTime });
    button.setAttribute("aria-pressed", true);
  });
  return button;
}

addEventListener("keydown", ({ key }) => key === "Escape" && stop());
addEventListener("pagehide", stop);
