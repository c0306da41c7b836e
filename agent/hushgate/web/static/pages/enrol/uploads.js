// Samples from files, or from a demonstration's sample prints.
import { api, BASE, refusal, request } from "../../api.js";
import { fill, h } from "../../dom.js";
import { dropZone } from "../../files.js";
import { inWords } from "../../format.js";
import { action } from "../../forms.js";
import { notice, tag } from "../../widgets.js";

// These are faults of one file, which the next may not have.
const PER_FILE = ["too_large", "too_many_samples"];

export function fromUploads({ capture, stage, signal, offerSave, fail }) {
  const results = h("ul.enrol-files", { "aria-live": "polite" });
  let queue = Promise.resolve();

  const send = async (purpose, file) => {
    const outcome = h("span", tag("Checking…"));
    results.append(h("li", h("span", file.name), outcome));
    try {
      await capture.send(purpose, file, signal);
      const test = capture.is_recognised ? tag("Recognised", "good") : tag("Not recognised", "bad");
      fill(outcome, purpose === "test" ? test : tag("Good", "good"));
    } catch (error) {
      const mayGoOn = error.status === 422 || [...PER_FILE, "offline"].includes(error.reason);
      if (!mayGoOn) throw error;
      fill(outcome, tag("Not used", "warn"), " ", error.message);
    }
    testZone.hidden = !capture.taken;
    offerSave();
  };
  const take = (purpose) => (files) => {
    for (const file of files) queue = queue.then(() => send(purpose, file));
    queue.catch(fail);
  };
  const hint = "Drop them here, or click. Three to five different ones work best.";
  const testHint = "One that is not among the samples.";
  const testZone = dropZone("Test with one more", testHint, {}, (files) => take("test")([files[0]]));
  testZone.hidden = true;
  const samplesZone = dropZone("Choose pictures", hint, { multiple: true }, take("samples"));
  fill(stage, h("div.fields", samplesZone, testZone), results);
}

export async function fromSamplePrints({ capture, stage, signal, offerSave, fail }) {
  const send = async (purpose, url) =>
    capture.send(purpose, await (await request("GET", url, { signal })).blob(), signal);
  const use = async ({ name, enrol, door }) => {
    const bar = h("progress", { max: enrol.length + 1, value: 0, "aria-label": "Samples taken" });
    fill(stage, bar);
    for (const url of enrol) {
      await send("samples", url);
      bar.value += 1;
    }
    await send("test", door[0]);
    if (!capture.is_recognised) throw refusal("The test was not recognised. Choose another print.");
    fill(stage, notice(`Once this is saved, present “${name}” at the simulated door.`));
    offerSave();
  };
  const button = (print) =>
    action([h("img", { src: BASE + print.enrol[0], alt: "" }), inWords(print.name)], () => use(print).catch(fail));
  const prints = await api("GET", "demo/prints", { signal });
  fill(stage, h("p.muted", "These prints are made up. Choose one."), h("div.enrol-prints", prints.map(button)));
}
