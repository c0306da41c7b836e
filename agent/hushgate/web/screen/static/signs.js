// What each state looks like. Outcomes differ in outline and words, and not only in colour.

const CIRCLE = "M24 3a21 21 0 1 0 0 42 21 21 0 1 0 0-42";
const OCTAGON = "M15.3 3h17.4L45 15.3v17.4L32.7 45H15.3L3 32.7V15.3z";
const TRIANGLE = "M24 5 46 43H2z";
const SQUARE = "M10 4h28a6 6 0 0 1 6 6v28a6 6 0 0 1-6 6H10a6 6 0 0 1-6-6V10a6 6 0 0 1 6-6";
const CORNERS = "M4 14V8a4 4 0 0 1 4-4h6m20 0h6a4 4 0 0 1 4 4v6m0 20v6a4 4 0 0 1-4 4h-6" +
  "m-20 0H8a4 4 0 0 1-4-4v-6";

const TICK = "m14 25 7 7 13-15";
const CROSS = "m16 16 16 16m0-16L16 32";
const ARROW = "M13 24h22m-9-9 9 9-9 9";
const EXCLAMATION = "M24 19v11m0 6v.1";
const PAUSE = "M20 17v14m8-14v14";
const SHUT_LOCK = "M15 22h18v13H15zm4 0v-5a5 5 0 0 1 10 0v5";
const OPEN_LOCK = "M15 22h18v13H15zm4 0v-6a5 5 0 0 1 9.5-2";
const FACE = "M24 12a6 6 0 1 0 0 12 6 6 0 1 0 0-12M13 37a11 9 0 0 1 22 0";
const FINGER = "M12 29v-6a12 12 0 0 1 24 0v3M17 35q1-4 1-12a6 6 0 0 1 12 0q0 8-2 14M24 23q0 9-2 15" +
  "m13.7-7-.7 3";
const CARD = "M12 16h24v16H12zm0 5h24m-20 6h6";

// The first that the door has gives the picture.
const INPUTS = {
  face: [FACE, "look at the camera"],
  finger: [FINGER, "put your finger on the reader"],
  image: [CARD, "hold it up to the camera"],
  badge: [CARD, "show your badge to the camera"],
  keypad: [CARD, "use your card or code"],
};
const ASK = "Please ask at the front desk.";
const TRY_AGAIN = "Try again, or ask at the front desk.";
const SAMPLES = ["face", "finger", "image"];
const OPEN = ["good", CIRCLE, OPEN_LOCK, "The door is open", "Please come in."];

// Each is a tone, an outline, a mark, a title and a line of detail.
const MODES = {
  held: OPEN,
  scheduled: OPEN,
  lockdown: ["bad", OCTAGON, SHUT_LOCK, "No entry", "This door is closed for now."],
  out_of_service: ["quiet", SQUARE, PAUSE, "Out of service", ASK],
  away: ["quiet", SQUARE, PAUSE, "Out of service", `The gate is not answering. ${ASK}`],
};
const MESSAGES = {
  granted: (name) => ["good", CIRCLE, TICK, name ? `Welcome, ${name}` : "Welcome", "Please come in."],
  unlocked: () => ["good", CIRCLE, OPEN_LOCK, "Unlocked", "Please come in."],
  denied: (why) => ["bad", OCTAGON, CROSS, "Not admitted", why ? `${why} ${ASK}` : TRY_AGAIN],
  next_step: (words) => ["next", SQUARE, ARROW, words, ""],
  advice: (words) => ["advice", TRIANGLE, EXCLAMATION, words, ""],
};

export const MODE_WORDS = { normal: "Ready", held: "Open", scheduled: "Open", lockdown: "Closed" };

/** Advice is of no use at a door that admits nobody, or that stands open. */
export function shownMessage({ mode, message }) {
  const isOutcome = ["granted", "unlocked", "denied"].includes(message?.kind);
  return mode === "normal" || isOutcome ? message : null;
}

export function signFor(state) {
  const message = shownMessage(state);
  if (message) return MESSAGES[message.kind](message.words);
  if (state.mode !== "normal") return MODES[state.mode];
  const inputs = Object.keys(INPUTS).filter((name) => state.inputs.includes(name));
  const samples = inputs.filter((name) => SAMPLES.includes(name)).map((name) => INPUTS[name][1]);
  if (state.has_only_badges && samples.length) {
    return ["ready", CORNERS, CARD, "Show your badge", `And ${samples.join(", or ")}.`];
  }
  const [first, ...others] = inputs.map((name) => INPUTS[name][1]);
  const title = first[0].toUpperCase() + first.slice(1);
  const detail = others.length ? `Or ${others.join(", or ")}.` : "";
  return ["ready", CORNERS, INPUTS[inputs[0]][0], title, detail];
}
