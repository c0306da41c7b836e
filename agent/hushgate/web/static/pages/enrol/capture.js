// The samples that the server holds in memory for this enrolment.
import { api, BASE } from "../../api.js";

const NONE = { id: undefined, modality: undefined, taken: 0, is_recognised: false, failed_tests: 0, pictures: [], unlike: [] };

export class Capture {
  constructor() {
    this.drop();
  }

  async begin(modality, signal) {
    this.drop();
    Object.assign(this, await api("POST", "captures", { body: { modality }, signal }));
  }

  /** `purpose` is "samples" or "test". */
  async send(purpose, picture, signal) {
    const path = `captures/${this.id}/${purpose}`;
    Object.assign(this, await api("POST", path, { body: picture, signal }));
  }

  async remove(picture, signal) {
    Object.assign(this, await api("DELETE", `captures/${this.id}/samples/${picture}`, { signal }));
  }

  drop() {
    // `keepalive` outlives a closing tab. If it is lost, the server drops them by itself.
    const options = { method: "DELETE", keepalive: true, headers: { "X-Hushgate-Console": "1" } };
    if (this.id) fetch(`${BASE}captures/${this.id}`, options).catch(() => {});
    // `files` is what became of each upload, so that going back a step keeps the list.
    Object.assign(this, NONE, { files: [] });
  }
}
