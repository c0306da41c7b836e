// Reads the badge that someone already has: by this device's camera, a scanner or a picture.
import { api, pause } from "../api.js";
import { snapshot, withCamera } from "../camera.js";
import { fill, h, stylesheet } from "../dom.js";
import { base64Of, dropZone } from "../files.js";
import { moment } from "../format.js";
import { action, field } from "../forms.js";
import { messageOf, notice, spinner } from "../widgets.js";

await stylesheet("badges/badges.css");

const MILLISECONDS_BETWEEN_TRIES = 250;
const LOOK_MILLISECONDS = 60_000;

/** Its `read()` gives the fields that show the badge to the API, once the API knows it as theirs. */
export function badgeReader(person, leaving) {
  const stage = h("div.stack", { role: "status" });
  let [shown, attempt] = [null, new AbortController()];

  const check = async (body, signal) => {
    const { number, issued } = await api("POST", `people/${person.id}/badges/check`, { body, signal });
    shown = body;
    fill(stage, notice(`That is their badge ${number}, issued ${moment(issued)}.`, "good"));
  };
  const start = async (read) => {
    attempt.abort();
    const signal = AbortSignal.any([leaving, (attempt = new AbortController()).signal]);
    shown = null;
    fill(stage, spinner("Reading…"));
    await read(signal).catch((error) => signal.aborted || fill(stage, notice(messageOf(error), "bad")));
  };
  const fromPicture = async (file, signal) => check({ badge_picture: await base64Of(file) }, signal);
  const fromCamera = (signal) =>
    withCamera({ facing: "environment", otherwise: "Or use a scanner or a picture.", signal }, async (video) => {
      fill(stage, h("p", "Hold the badge up to the camera."), h("div.badge-camera", video));
      await video.play();
      for (const end = performance.now() + LOOK_MILLISECONDS; ; await pause(MILLISECONDS_BETWEEN_TRIES)) {
        try {
          return await fromPicture(await snapshot(video), signal);
        } catch (error) {
          if (error.status !== 422 || performance.now() > end) throw error;
        }
      }
    });
  const fromScanner = () => {
    const badge = scanner.value;
    scanner.value = "";
    return badge && start((signal) => check({ badge }, signal));
  };
  // A scanner ends with Enter, which must not send the form around it.
  const onkeydown = (event) => {
    if (event.key !== "Enter" || !scanner.value) return;
    event.preventDefault();
    fromScanner();
  };
  // It is no password field, or the browser would offer to store the badge.
  const scanner = h("input.badge-scanner", { autocomplete: "off", autocapitalize: "off", spellcheck: "false", onkeydown });
  const takePicture = ([file]) => start((signal) => fromPicture(file, signal));
  const element = h(
    "fieldset.stack",
    h("legend", "Their present badge"),
    h("div.row.badge-first", action("Read it with the camera", () => void start(fromCamera))),
    h(
      "div.fields",
      field("Or scan it", scanner, "Click here, then use the scanner."),
      dropZone("Or choose a picture of it", "Drop it here, or click.", { accept: "image/*" }, takePicture),
    ),
    stage,
  );
  const read = async () => {
    await fromScanner();
    if (shown) return shown;
    // It is said here and not by the form, so that it goes once the badge is read.
    if (!stage.querySelector("video, .loading, .bad")) fill(stage, notice("Read their present badge first.", "bad"));
    throw new DOMException("No badge is read.", "AbortError");
  };
  return Object.assign(element, { read });
}
