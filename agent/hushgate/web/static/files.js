// Takes files from the user. They are only ever read into memory.
import { refusal } from "./api.js";
import { h } from "./dom.js";

export function base64Of(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split("base64,")[1] ?? "");
    reader.onerror = () => reject(refusal(`${file.name} has changed or cannot be read. Choose it again.`));
    reader.readAsDataURL(file);
  });
}

/** A place to drop files on, or to click. `take` gets them as an array. */
export function dropZone(label, hint, attributes, take) {
  const input = h("input.visually-hidden", { type: "file", ...attributes });
  const zone = h("label.drop-zone", input, h("strong", label), h("span.muted.small", hint));
  const give = (files) => files.length && take([...files]);
  input.addEventListener("change", () => {
    give(input.files);
    input.value = ""; // So that the same file can be chosen again, once it is mended.
  });
  for (const name of ["dragover", "dragleave", "drop"]) {
    zone.addEventListener(name, (event) => {
      event.preventDefault();
      zone.classList.toggle("over", name === "dragover");
      if (name === "drop") give(event.dataTransfer.files);
    });
  }
  return zone;
}
