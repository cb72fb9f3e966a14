// Recording from the microphone, with a live trace of the pitch, until the singer pauses.
import { Problem } from "./dom.js";
import { Painter } from "./roll.js";

const STEP = 40; // milliseconds between looks at the sound
const WINDOW = 2048; // samples in a look, at RATE
const RATE = 24000;
const [LOWEST, HIGHEST] = [65, 4000]; // hertz
const ENOUGH = 1.5; // seconds of pitch before a pause ends the recording
const PAUSE = 1.8; // seconds without pitch that do
const PATIENCE = 10; // seconds without pitch that end it in any case
const [DRONE, DRONE_RANGE] = [0.6, 0.08]; // seconds and semitones; no voice is so still, but mains hum is
const LONGEST = 30; // seconds
const SHOWN = 8; // seconds of the trace

const REFUSED =
  "The microphone was refused. Allow it for this page in the browser's settings, and try again.";
const CAUSES = {
  NotAllowedError: REFUSED,
  SecurityError: REFUSED,
  NotFoundError: "No microphone was found. Plug one in, or open a recording as a file.",
};

/** Record until a pause, or until `signal` aborts. The sound is only ever in memory, as the Blob returned. */
export async function record(canvas, signal) {
  const stream = await openMicrophone();
  const context = new AudioContext();
  try {
    const [recorder, chunks] = [new MediaRecorder(stream), []];
    recorder.addEventListener("dataavailable", ({ data }) => chunks.push(data));
    const stopped = new Promise((resolve) => recorder.addEventListener("stop", resolve));
    recorder.start();
    await Promise.race([stopped, follow(listenTo(stream, context), canvas, signal, recorder)]);
    if (recorder.state !== "inactive") recorder.stop();
    await stopped;
    return new Blob(chunks);
  } finally {
    for (const track of stream.getTracks()) track.stop();
    context.close();
  }
}

async function openMicrophone() {
  if (!navigator.mediaDevices)
    throw new Problem(
      "Browsers allow a microphone only on localhost or over https. Open a recording instead.",
    );
  // These filters are made for speech, and take a held note for noise.
  const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  return navigator.mediaDevices.getUserMedia({ audio }).catch(({ name }) => {
    throw new Problem(CAUSES[name] ?? "The microphone could not be started. Is another program using it?");
  });
}

/** A function that gives the pitch that is sounding now, or null. */
function listenTo(stream, context) {
  const stride = Math.max(Math.round(context.sampleRate / RATE), 1);
  const analyser = new AnalyserNode(context, { fftSize: WINDOW });
  context.createMediaStreamSource(stream).connect(analyser);
  const samples = new Float32Array(WINDOW);
  return () => {
    analyser.getFloatTimeDomainData(samples);
    const thinned = samples.filter((_, at) => at % stride === 0);
    return roughPitch(thinned, context.sampleRate / stride);
  };
}

async function follow(pitchNow, canvas, signal, recorder) {
  const [started, line] = [performance.now(), []];
  let [sung, lastSung, held] = [0, 0, {}];
  while (!signal.aborted && recorder.state !== "inactive") {
    await new Promise((resolve) => setTimeout(resolve, STEP));
    const [time, pitch] = [(performance.now() - started) / 1000, pitchNow()];
    if (pitch !== null && !(Math.abs(pitch - held.pitch) < DRONE_RANGE)) held = { time, pitch };
    const isSinging = pitch !== null && time - held.time < DRONE;
    if (isSinging) [sung, lastSung] = [sung + time - (line.at(-1)?.[0] ?? time), time];
    line.push([time, pitch]);
    drawTrace(canvas, line);
    if (time > LONGEST || time - lastSung > (sung > ENOUGH ? PAUSE : PATIENCE)) return;
  }
}

/** The first lag at which the sound nearly repeats, as in YIN. The server tracks the pitch properly. */
function roughPitch(samples, rate) {
  const longest = Math.min(Math.round(rate / LOWEST), samples.length / 2);
  let [total, before, last] = [0, 1, 1];
  for (let lag = 1; lag < longest; lag++) {
    let difference = 0;
    for (let at = 0; at < samples.length - longest; at++)
      difference += (samples[at] - samples[at + lag]) ** 2;
    total += difference;
    const next = (difference * lag) / total;
    if (last < 0.25 && next > last && lag > rate / HIGHEST) {
      const period = lag - 1 + (before - next) / (2 * (before - 2 * last + next));
      return 69 + 12 * Math.log2(rate / period / 440);
    }
    [before, last] = [last, next];
  }
  return null;
}

function drawTrace(canvas, line) {
  const pitches = line.flatMap(([, pitch]) => pitch ?? []).sort((a, b) => a - b);
  const middle = Math.round(pitches[pitches.length >> 1] ?? 57);
  const start = Math.max(line.at(-1)[0] - SHOWN, 0);
  const painter = new Painter(canvas, { start, end: start + SHOWN, low: middle - 12, high: middle + 12 });
  painter.grid([]);
  painter.line(line, painter.colours.lit);
}
