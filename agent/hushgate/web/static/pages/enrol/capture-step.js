// The fourth step: choose a source, take samples from it, test them, and save.
import { api, refusal } from "../../api.js";
import { fill, h } from "../../dom.js";
import { counted } from "../../format.js";
import { action, ask, field, form, select } from "../../forms.js";
import { session } from "../../session.js";
import { card, messageOf, notice, spinner } from "../../widgets.js";
import { fromBrowserCamera, fromKiosk } from "./live.js";
import { fromSamplePrints, fromUploads } from "./uploads.js";
import { backButton, fingerOptions, noun } from "./words.js";

const MIXED = "These pictures do not all show the same person. Remove those that are not theirs.";

function sources({ modality, sensors }) {
  const own = sensors.filter((one) => one.is_camera === modality.is_camera);
  const ofKiosk = (sensor) => [
    `Kiosk ${sensor.is_camera ? "camera" : "reader"}${own.length > 1 ? ` (${sensor.label})` : ""}`,
    (context) => fromKiosk(sensor, context),
  ];
  return [
    modality.is_camera && ["This device's camera", fromBrowserCamera],
    ...own.map(ofKiosk),
    session.demo_screen && modality.name === "finger" && ["Sample prints", fromSamplePrints],
    ["Upload pictures", fromUploads],
  ].filter(Boolean);
}

export function captureStep(flow) {
  const { capture, modality } = flow;
  const [stage, ending] = [h("div.stack"), h("div.stack")];
  const back = h("div.row", backButton(flow));
  let attempt = new AbortController();

  const offerSave = () => {
    const samples = counted(capture.taken, "sample");
    const summary = capture.is_recognised
      ? notice(`The test was recognised. ${samples} ready to save.`, "good")
      : notice(`${samples} so far, not tested.`);
    const label = capture.is_recognised ? "Save" : "Save without a test";
    const kind = capture.is_recognised ? "primary" : "";
    const isMixed = capture.unlike.length > 0;
    const canSave = capture.taken && !isMixed && (capture.is_recognised || !capture.failed_tests);
    back.hidden = Boolean(canSave);
    const unchecked = flow.duplicates && notice(flow.duplicates.message, "warn");
    fill(ending, canSave ? form(label, () => save(flow), [summary, unchecked], { kind, beside: backButton(flow) }) : isMixed && notice(MIXED, "bad"));
    if (capture.is_recognised) ending.querySelector("button").focus();
  };
  const start = async (source, button, isResumed = false) => {
    attempt.abort();
    const signal = AbortSignal.any([flow.signal, (attempt = new AbortController()).signal]);
    buttons.forEach((one) => (one.ariaPressed = String(one === button)));
    const fail = (error) => {
      if (signal.aborted) return;
      capture.drop();
      offerSave();
      const again = action("Start again", () => start(source, button));
      fill(stage, notice(messageOf(error), "bad"), h("div.row", again));
    };
    const run = () => source({ capture, modality, stage, signal, offerSave, fail });
    if (isResumed) return run();
    capture.drop();
    offerSave();
    fill(stage, spinner("Starting…"));
    await capture.begin(modality.name, signal).then(run).catch(fail);
  };
  const offered = sources(flow);
  const buttons = offered.map(([label, source]) => {
    const onclick = (event) => event.detail < 2 && start(source, button);
    const button = h("button", { type: "button", "aria-pressed": "false", onclick }, label);
    return button;
  });

  const isKept = capture.modality === modality.name;
  if (isKept && capture.files.length) start(fromUploads, buttons.at(-1), true);
  else if (isKept && capture.is_recognised) offerSave();
  else if (offered.length === 1) start(offered[0][1], buttons[0]);
  else fill(stage, h("p.muted", "Choose where the samples come from. No picture is kept."));
  return card(
    `Take ${flow.name}'s ${noun(modality.name)}`,
    h("div.row.enrol-sources", { role: "group", "aria-label": "Source" }, buttons),
    stage,
    ending,
    back,
  );
}

/** Unlike prints are saved only once each finger has a name, under which it shows on the record. */
function nameFingers(flow, error) {
  const box = h("div.fields");
  const add = () => {
    const options = [["", "Choose…"], ...fingerOptions(flow)];
    box.append(field(`Finger ${box.children.length + 1}`, select({ name: "which", required: true }, options)));
  };
  add();
  add();
  const saveNamed = async (values) => {
    const before = flow.form.which;
    flow.form.which = values.getAll("which");
    try {
      const { questions } = await api("POST", "enrolment/effects", { body: flow.form });
      const unseen = questions.find(({ message }) => !flow.agreed.includes(message));
      if (unseen) throw refusal(`${unseen.message} To do that, enrol one finger at a time.`);
      await flow.save();
    } catch (refused) {
      flow.form.which = before;
      throw refused;
    }
  };
  const words = [h("p", error.message), box, h("div.row", action("Name another finger", add))];
  return ask(`Are these all ${flow.name}'s fingers?`, words, "They are all theirs", saveNamed, { danger: true });
}

async function save(flow) {
  try {
    await flow.save();
  } catch (error) {
    if (error.reason === "several_fingers") return nameFingers(flow, error);
    if (error.reason !== "duplicate") throw error;
    const saveAnyway = async () => {
      flow.form.allow_similar = true;
      await flow.save().catch((refused) => {
        flow.form.allow_similar = false;
        throw refused;
      });
    };
    const words = [h("p", error.message), h("p", "A door may then confuse the two, or refuse both.")];
    await ask("Is this someone else?", words, "They are two people", saveAnyway, { danger: true });
  }
}
