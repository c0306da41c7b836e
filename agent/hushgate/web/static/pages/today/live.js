// Says when to look again: at each new event, and now and then in case the stream is down.
import { BASE, pause } from "../../api.js";

const POLL_MILLISECONDS = 5000;
const MIN_GAP_MILLISECONDS = 300;

/** Call `refresh` until `signal` aborts, never twice at once. Return a way to ask for a call. */
export function keepFresh(refresh, signal) {
  let [stream, isBusy, isWanted] = [null, false, false];
  const request = async () => {
    isWanted = true;
    if (isBusy) return;
    isBusy = true;
    while (isWanted && !signal.aborted) {
      isWanted = false;
      await refresh();
      await pause(MIN_GAP_MILLISECONDS);
    }
    isBusy = false;
  };
  const tick = () => {
    // A browser has only six connections to a server, so a hidden tab gives its own back.
    if (document.hidden) return stream?.close();
    if (!stream || stream.readyState === EventSource.CLOSED) {
      stream = new EventSource(`${BASE}events/stream`);
      stream.onopen = stream.onmessage = request;
    }
    request();
  };
  const timer = setInterval(tick, POLL_MILLISECONDS);
  document.addEventListener("visibilitychange", tick, { signal });
  signal.addEventListener("abort", () => {
    clearInterval(timer);
    stream?.close();
  });
  if (!signal.aborted) tick();
  return request;
}
