// This device's camera.
import { refusal } from "./api.js";
import { h } from "./dom.js";

const FAULTS = {
  NotAllowedError: "The browser may not use the camera. Allow it beside the address bar, and start again.",
  NotFoundError: "This device has no camera. Plug one in, and start again.",
};

async function openCamera(facingMode, otherwise) {
  if (!navigator.mediaDevices) throw refusal(`A browser gives its camera only to a secure address. ${otherwise}`);
  try {
    const video = { facingMode, width: { ideal: 960 }, height: { ideal: 720 } };
    return await navigator.mediaDevices.getUserMedia({ video });
  } catch (error) {
    const busy = "The camera did not start. Close any other program that uses it, and start again.";
    throw refusal(`${FAULTS[error.name] ?? busy} ${otherwise}`);
  }
}

/** Give `use` a video element to show and play. The camera is off once that ends or `signal` aborts. */
export async function withCamera({ facing, otherwise, signal }, use) {
  const stream = await openCamera(facing, otherwise);
  const stop = () => stream.getTracks().forEach((track) => track.stop());
  signal.addEventListener("abort", stop);
  try {
    signal.throwIfAborted();
    const video = h("video", { playsinline: true, "aria-label": "Live preview" });
    return await use(Object.assign(video, { srcObject: stream, muted: true }));
  } finally {
    stop();
  }
}

export function snapshot(video) {
  if (!video.srcObject.active) throw refusal("The camera was unplugged or turned off.");
  const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
  canvas.getContext("2d").drawImage(video, 0, 0);
  return canvas.convertToBlob({ type: "image/jpeg", quality: 0.92 });
}
