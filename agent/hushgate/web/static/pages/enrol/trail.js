// Gives each step an entry in the browser's history, so that its Back is the page's Back.
// An entry holds only its depth: a browser writes its history to disk.

export class Trail {
  #steps = [];
  #show;

  /** `show(step)` draws a step. */
  constructor(show, signal) {
    this.#show = show;
    const address = location.href;
    addEventListener("popstate", () => location.href === address && this.#follow(), { signal });
  }

  /** Show a step with none behind it, so that Back leaves the page. */
  startAt(step) {
    this.#cutTo([step]);
  }

  advance(step) {
    history.pushState({ depth: this.#steps.length }, "");
    this.#steps.push(step);
    this.#show(step);
  }

  back() {
    this.#cutTo(this.#steps.slice(0, -1));
  }

  #follow() {
    if (depth() < this.#steps.length - 1) this.#cutTo(this.#steps.slice(0, depth() + 1));
    else this.#rewind(); // Forward would pass a step's checks by.
  }

  #cutTo(steps) {
    this.#steps = steps;
    this.#show(steps.at(-1));
    this.#rewind();
  }

  #rewind() {
    const surplus = depth() - (this.#steps.length - 1);
    if (surplus > 0) history.go(-surplus);
  }
}

function depth() {
  return history.state?.depth ?? 0;
}
