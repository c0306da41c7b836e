// Calls the API, and tells the frame when the connection or the sign-in is lost.

export const BASE = "/api/v1/";
const POLL_MILLISECONDS = 250;

/** Fires "online", "offline", "signed-out" and "settings". */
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

export const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

/** Return the Response, or throw ApiError. A Blob `body` is sent as it is, and any other as JSON.
 * `alsoOk` is a further status that carries the route's result. */
export async function request(method, path, { body, query = {}, signal, alsoOk } = {}) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  const isJson = body !== undefined && !(body instanceof Blob);
  let response;
  try {
    response = await fetch(BASE + path + (given.length ? `?${new URLSearchParams(given)}` : ""), {
      method,
      signal,
      cache: "no-store",
      body: isJson ? JSON.stringify(body) : body,
      headers: { "X-Hushgate-Console": "1", ...(isJson && { "Content-Type": "application/json" }) },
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
  const error = new ApiError(await response.json().catch(() => busy), response.status);
  if (error.reason === "not_signed_in") connection.dispatchEvent(new Event("signed-out"));
  throw error;
}

export async function api(method, path, options) {
  const response = await request(method, path, options);
  return response.status === 204 ? null : response.json();
}

/** Poll a job that a route has returned, and return its result. Aborting `signal` stops the job. */
export async function followJob(job, { onProgress = () => {}, signal } = {}) {
  const path = `jobs/${job.id}`;
  try {
    while (job.state === "running") {
      if (job.progress) onProgress(job.progress);
      await pause(POLL_MILLISECONDS);
      job = await api("GET", path, { signal });
    }
  } finally {
    api("DELETE", path).catch(() => {}); // The server forgets it by itself in the end.
  }
  if (job.error) throw new ApiError(job.error);
  return job.result;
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
