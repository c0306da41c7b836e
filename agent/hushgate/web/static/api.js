// Calls the API, and tells the frame when the connection or the sign-in is lost.
import { withPlainMessages } from "./plain-words.js";
import { session } from "./session.js";

export const BASE = "/api/v1/";
const POLL_MILLISECONDS = 250;
const SIGN_IN_LOST = ["not_signed_in", "operator_changed"];
// As long as the server keeps a job's result.
const PATIENCE_MILLISECONDS = 120_000;
const PASSING_FAULTS = ["offline", "busy", ...SIGN_IN_LOST];

/** Fires "online", "offline", "sign-in-lost", "signed-in", "stale" and "settings". */
export const connection = new EventTarget();

class ApiError extends Error {
  constructor({ reason, message }, status = 0) {
    super(message);
    Object.assign(this, { reason, status });
  }
}

/** An error in a page's own words, which a form shows as it shows the API's. */
export function refusal(message) {
  return new ApiError({ reason: "refused_by_page", message });
}

/** If `error` came of a lost sign-in, call `mend` when the page is signed in again. */
export function whenSignedIn(error, mend, signal) {
  if (SIGN_IN_LOST.includes(error.reason)) connection.addEventListener("signed-in", mend, { once: true, signal });
}

export const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

/** Return the Response, or throw ApiError. A Blob `body` is sent as it is, and any other as JSON.
 * `alsoOk` is a further status that carries the route's result.
 * `seen` is the record, as the page shows it, of the person whom the request changes. */
export async function request(method, path, { body, query = {}, signal, alsoOk, seen } = {}) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  const isJson = body !== undefined && !(body instanceof Blob);
  const { operator } = session;
  let response;
  try {
    response = await fetch(BASE + path + (given.length ? `?${new URLSearchParams(given)}` : ""), {
      method,
      signal,
      cache: "no-store",
      body: isJson ? JSON.stringify(body) : body,
      headers: {
        "X-Hushgate-Console": "1",
        ...(operator && { "X-Hushgate-Operator": encodeURIComponent(`${operator.role} ${operator.name}`) }),
        ...(seen && { "X-Hushgate-If-Sequence": seen.sequence }),
        ...(isJson && { "Content-Type": "application/json" }),
      },
    });
  } catch (error) {
    if (signal?.aborted) throw error;
    connection.dispatchEvent(new Event("offline"));
    const advice = method === "GET" ? "Try again." : "Check whether it was done, then try again.";
    throw new ApiError({ reason: "offline", message: `The console did not answer. ${advice}` });
  }
  connection.dispatchEvent(new Event("online"));
  if (response.ok || response.status === alsoOk) {
    connection.dispatchEvent(new CustomEvent("settings", { detail: response.headers.has("X-Settings-Mistake") }));
    return response;
  }
  const busy = { reason: "busy", message: "The console is busy. Try again." };
  const error = new ApiError(await resultOf(response).catch(() => busy), response.status);
  if (SIGN_IN_LOST.includes(error.reason)) connection.dispatchEvent(new CustomEvent("sign-in-lost", { detail: method }));
  if (seen && error.reason === "changed_meanwhile") connection.dispatchEvent(new Event("stale"));
  throw error;
}

export async function api(method, path, options) {
  const response = await request(method, path, options);
  return response.status === 204 ? null : resultOf(response);
}

async function resultOf(response) {
  return JSON.parse(await response.text(), withPlainMessages);
}

/** Poll a job that a route has returned, and return its result. Aborting `signal` stops the job,
 * unless it `goesOn`. A poll that fails never stops it. */
export async function followJob(job, { onProgress = () => {}, signal, goesOn = false } = {}) {
  const path = `jobs/${job.id}`;
  try {
    while (job.state === "running") {
      if (job.progress) onProgress(job.progress);
      await pause(POLL_MILLISECONDS);
      job = await poll(path, signal);
    }
  } finally {
    const isOver = job.state !== "running" || (signal?.aborted && !goesOn);
    if (isOver) api("DELETE", path).catch(() => {}); // The server forgets it by itself in the end.
  }
  if (job.error) throw new ApiError(job.error);
  return job.result;
}

async function poll(path, signal) {
  for (const end = performance.now() + PATIENCE_MILLISECONDS; ; await pause(4 * POLL_MILLISECONDS)) {
    try {
      return await api("GET", path, { signal });
    } catch (error) {
      if (!PASSING_FAULTS.includes(error.reason) || performance.now() > end) throw error;
    }
  }
}

/** Save what a route returns, under the name that it gives. */
export async function download(method, path, options) {
  const response = await request(method, path, options);
  const link = document.createElement("a");
  link.download = /filename="([^"]+)"/.exec(response.headers.get("Content-Disposition"))[1];
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  URL.revokeObjectURL(link.href);
  return response;
}
