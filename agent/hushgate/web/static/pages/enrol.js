// Enrols a new person, or with ?person=ID someone who is here already, one step at a time.
import { api, connection } from "../api.js";
import { issuing } from "../badges/new-badge.js";
import { fill, h, stylesheet } from "../dom.js";
import { loaded, pageHeader, toast } from "../widgets.js";
import { Capture } from "./enrol/capture.js";
import { captureStep } from "./enrol/capture-step.js";
import { consentStep, detailsStep, taskStep } from "./enrol/details.js";
import { doneStep } from "./enrol/done.js";
import { modeStep } from "./enrol/mode.js";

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
function begin(choices, leaving, restart) {
  const box = h("div.stack");
  let stepEnded = new AbortController();
  const flow = {
    ...choices,
    restart,
    form: choices.person ? { person_id: choices.person.id } : { name: "", details: {} },
    capture: new Capture(),
    get name() {
      return this.person?.name ?? this.form.name;
    },
    get modality() {
      return this.modalities.find((one) => one.name === this.form.modality) ?? this.modalities[0];
    },
    go(step) {
      if (leaving.aborted) return;
      stepEnded.abort();
      stepEnded = new AbortController();
      flow.signal = stepEnded.signal;
      fill(box, stepList(step), STEPS[step][1](flow));
      box.querySelector("h2").tabIndex = -1;
      box.querySelector("h2").focus();
    },
    async save() {
      const body = { ...flow.form, capture: flow.capture.id };
      const send = () => api("POST", "enrolment", { body, seen: flow.person });
      flow.saved = await (body.way === "badge" ? issuing(flow.name, send) : send());
      flow.capture.drop();
      flow.go("done");
    },
  };
  const leave = () => {
    stepEnded.abort();
    flow.capture.drop();
  };
  // What the operator agreed to end or erase may no longer be all, so they are asked again.
  const askAgain = (person) => {
    flow.person = person;
    flow.go("details");
    toast(`Someone else has changed ${person.name} meanwhile, so nothing was saved. Check each step again.`, "bad");
  };
  const catchUp = () => api("GET", `people/${flow.person.id}`).then(askAgain, () => {});
  connection.addEventListener("stale", () => box.isConnected && catchUp(), { signal: leaving });
  leaving.addEventListener("abort", leave);
  addEventListener("pagehide", leave, { signal: leaving });
  flow.go("details");
  return box;
}

function stepList(current) {
  const item = ([step, [title]]) => h("li", { "aria-current": step === current && "step" }, title);
  return h("ol.enrol-steps.no-print", { "aria-label": "Steps" }, Object.entries(STEPS).map(item));
}
