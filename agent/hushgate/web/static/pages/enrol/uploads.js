// Samples from files, or from a demonstration's sample prints.
import { api, BASE, refusal, request } from "../../api.js";
import { fill, h } from "../../dom.js";
import { dropZone } from "../../files.js";
import { inWords } from "../../format.js";
import { action } from "../../forms.js";
import { notice, tag, toast } from "../../widgets.js";

// These are faults of one file, which the next may not have.
const PER_FILE = ["too_large", "too_many_samples"];

export function fromUploads({ capture, stage, signal, offerSave, fail }) {
  const results = h("ul.enrol-files", { "aria-live": "polite" });
  let queue = Promise.resolve();

  const inTurn = (work) => {
    queue = queue.then(work).then(draw);
    return queue.catch(fail);
  };
  const remove = async (row) => {
    try {
      await capture.remove(row.picture, signal);
      capture.files = capture.files.filter((one) => one !== row && !one.isTest);
      zone.querySelector("input").focus();
    } catch (error) {
      if (error.reason !== "offline") throw error;
      toast(error.message, "bad");
    }
  };
  const item = (row) => {
    const outcome = capture.unlike.includes(row.picture) ? tag("Another person?", "bad") : row.outcome;
    const label = ["Remove", h("span.visually-hidden", ` ${row.name}`)];
    return h("li", h("span", row.name), h("span", outcome, " ", row.picture && action(label, () => inTurn(() => remove(row)), "compact")));
  };
  const draw = () => {
    if (signal.aborted) return;
    fill(results, capture.files.map(item));
    testZone.hidden = !capture.taken || capture.unlike.length > 0;
    offerSave();
  };
  const send = async (purpose, file) => {
    signal.throwIfAborted();
    const row = { name: file.name, outcome: tag("Checking…"), isTest: purpose === "test" };
    results.append(item(row));
    try {
      await capture.send(purpose, file, signal);
      const test = capture.is_recognised ? tag("Recognised", "good") : tag("Not recognised", "bad");
      Object.assign(row, row.isTest ? { outcome: test } : { outcome: tag("Good", "good"), picture: capture.pictures.at(-1) });
    } catch (error) {
      const mayGoOn = error.status === 422 || [...PER_FILE, "offline"].includes(error.reason);
      if (!mayGoOn) throw error;
      row.outcome = [tag("Not used", "warn"), " ", error.message];
    }
    capture.files.push(row);
  };
  const take = (purpose) => (files) => {
    for (const file of files) inTurn(() => send(purpose, file));
  };
  const hint = "Drop them here, or click. Three to five different ones work best.";
  const testHint = "One that is not among the samples.";
  const testZone = dropZone("Test with one more", testHint, {}, (files) => take("test")([files[0]]));
  const zone = dropZone("Choose pictures", hint, { multiple: true }, take("samples"));
  fill(stage, h("div.fields", zone, testZone), results);
  draw();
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
