// Enrols a new person, or with ?person=ID someone who is here already, one step at a time.
import { api, connection } from "../api.js";
import { fill, h, stylesheet } from "../dom.js";
import { hold, release } from "../unsaved.js";
import { loaded, pageHeader, toast } from "../widgets.js";
import { Capture } from "./enrol/capture.js";
import { captureStep } from "./enrol/capture-step.js";
import { consentStep, detailsStep, taskStep } from "./enrol/details.js";
import { doneStep } from "./enrol/done.js";
import { modeStep } from "./enrol/mode.js";
import { Trail } from "./enrol/trail.js";

await stylesheet("pages/enrol/enrol.css");

const STEPS = {
  details: ["Details", (flow) => (flow.person ? taskStep(flow) : detailsStep(flow))],
  consent: ["Consent", consentStep],
  mode: ["Way in", modeStep],
  capture: ["Samples", captureStep],
  done: ["Done", doneStep],
};

export default function enrol({ query, signal }) {
  const fetchChoices = () =>
    api("GET", "enrolment", { query: { person_id: query.get("person") }, signal });
  const page = loaded(fetchChoices, (choices) => begin(choices, signal, () => page.reload()));
  page.classList.add("enrol");
  return [pageHeader("Enrol"), page];
}

/** A flow has the site's choices, the request as filled in so far (`form`), and its samples. */
function begin(choices, leaving, reload) {
  const box = h("div.stack");
  const restarting = new AbortController();
  const ended = AbortSignal.any([leaving, restarting.signal]);
  let stepEnded = new AbortController();
  const show = (step) => {
    stepEnded.abort();
    stepEnded = new AbortController();
    flow.signal = stepEnded.signal;
    fill(box, stepList(step), STEPS[step][1](flow));
    box.querySelector("h2").tabIndex = -1;
    box.querySelector("h2").focus();
  };
  const trail = new Trail(show, ended);
  const flow = {
    ...choices,
    form: choices.person ? { person_id: choices.person.id } : { name: "", details: {} },
    capture: new Capture(),
    get name() {
      return this.person?.name ?? this.form.name;
    },
    get modality() {
      return this.modalities.find((one) => one.name === this.form.modality) ?? this.modalities[0];
    },
    go(step) {
      if (!ended.aborted) trail.advance(step);
    },
    back: () => trail.back(),
    restart() {
      restarting.abort();
      return reload();
    },
    async save() {
      const body = { ...flow.form, capture: flow.capture.id };
      flow.saved = await api("POST", "enrolment", { body, seen: flow.person });
      flow.capture.drop();
      if (ended.aborted) return;
      release();
      trail.startAt("done");
    },
  };
  const leave = () => {
    stepEnded.abort();
    flow.capture.drop();
  };
  // What the operator agreed to end or erase may no longer be all, so they are asked again.
  const askAgain = (person) => {
    flow.person = person;
    trail.startAt("details");
    toast(`Someone else has changed ${person.name} meanwhile, so nothing was saved. Check each step again.`, "bad");
  };
  const catchUp = () => api("GET", `people/${flow.person.id}`, { signal: ended }).then(askAgain, () => {});
  connection.addEventListener("stale", catchUp, { signal: ended });
  ended.addEventListener("abort", leave);
  addEventListener("pagehide", leave, { signal: ended });
  hold(() => (flow.capture.taken ? "The samples that you took are not saved." : flow.editor?.unsaved()));
  trail.startAt("details");
  return box;
}

function stepList(current) {
  const item = ([step, [title]]) => h("li", { "aria-current": step === current && "step" }, title);
  return h("ol.enrol-steps.no-print", { "aria-label": "Steps" }, Object.entries(STEPS).map(item));
}
