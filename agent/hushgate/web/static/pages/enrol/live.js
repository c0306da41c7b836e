// Guided capture from this device's camera, or from the kiosk's camera or reader.
import { api, followJob, pause, request } from "../../api.js";
import { snapshot, withCamera } from "../../camera.js";
import { fill, h } from "../../dom.js";
import { spinner } from "../../widgets.js";

const MILLISECONDS_TO_MOVE = 900;
const MILLISECONDS_BETWEEN_TRIES = 200;
const SAMPLE_MILLISECONDS = 60_000;
const OTHERWISE = "Or choose another source above.";

/** Show the preview with its guidance. Returns a function that says what to do next. */
function guide(stage, { prompts }, preview) {
  const steps = [...prompts, `Test: ${prompts[0]}`];
  const [instruction, advice, count] = [h("p.enrol-instruction"), h("p.enrol-advice"), h("p.muted.small")];
  const bar = h("progress", { max: steps.length, value: 0, "aria-label": "Samples taken" });
  const words = h("div.stack.tight", { role: "status" }, instruction, advice);
  fill(stage, h("div.enrol-live", preview && h("div.enrol-preview", preview), h("div.stack.tight", count, bar, words)));
  const say = (element, text) => element.textContent === text || fill(element, text);
  return (taken, message = "") => {
    bar.value = taken;
    say(count, `Step ${taken + 1} of ${steps.length}`);
    say(instruction, steps[taken]);
    say(advice, message.endsWith(steps[taken]) ? "" : message);
  };
}

export async function fromBrowserCamera({ capture, modality, stage, signal, offerSave }) {
  fill(stage, spinner("Allow the camera if the browser asks."));
  await withCamera({ facing: "user", otherwise: OTHERWISE, signal }, async (video) => {
    const tell = guide(stage, modality, video);
    await video.play();
    while (!capture.is_recognised) {
      tell(capture.taken, capture.failed_tests ? "That was not recognised." : "");
      await pause(MILLISECONDS_TO_MOVE);
      const purpose = capture.taken < modality.prompts.length ? "samples" : "test";
      const send = async () => capture.send(purpose, await snapshot(video), signal);
      await untilUsable(send, (advice) => tell(capture.taken, advice));
    }
  });
  fill(stage);
  offerSave();
}

async function untilUsable(send, advise) {
  const end = performance.now() + SAMPLE_MILLISECONDS;
  for (;;) {
    try {
      return await send();
    } catch (error) {
      if (error.status !== 422 || performance.now() > end) throw error;
      advise(error.message);
      await pause(MILLISECONDS_BETWEEN_TRIES);
    }
  }
}

export async function fromKiosk(sensor, { capture, modality, stage, signal, offerSave }) {
  const canvas = sensor.is_camera && h("canvas", { role: "img", "aria-label": "Live preview" });
  const tell = guide(stage, modality, canvas);
  const path = `captures/${capture.id}`;
  const ended = new AbortController();
  tell(0);
  const job = await api("POST", `${path}/sensor`, { body: { sensor: sensor.id }, signal });
  // The job reports whatever stops the preview.
  if (canvas) showFrames(canvas, `${path}/preview`, ended.signal).catch(() => {});
  try {
    const onProgress = ({ taken, message }) => tell(taken, message);
    Object.assign(capture, await followJob(job, { onProgress, signal }));
  } finally {
    ended.abort();
  }
  fill(stage);
  offerSave();
}

async function showFrames(canvas, path, signal) {
  const screen = canvas.getContext("bitmaprenderer");
  const show = async (line) => {
    const text = atob(line);
    const bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    const frame = await createImageBitmap(new Blob([bytes]));
    Object.assign(canvas, { width: frame.width, height: frame.height });
    screen.transferFromImageBitmap(frame);
  };
  while (!signal.aborted) {
    const { body } = await request("GET", path, { signal });
    const reader = body.pipeThrough(new TextDecoderStream()).getReader();
    let [unfinished, wasEmpty] = ["", true];
    for (let part; !(part = await reader.read()).done; wasEmpty = false) {
      const lines = (unfinished + part.value).split("\n");
      unfinished = lines.pop();
      // Only the newest is shown, so that a slow device does not fall behind.
      if (lines.length) await show(lines.at(-1));
    }
    if (wasEmpty) await pause(MILLISECONDS_BETWEEN_TRIES);
  }
}
