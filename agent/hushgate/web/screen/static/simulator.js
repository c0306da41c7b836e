// The demonstration's reader, keypad and lock. A real gate's page never loads this.

import { follow, pause } from "./follow.js";

const LOCK_POLL_MILLISECONDS = 200;
const part = (id) => document.getElementById(id);

async function present(what, body) {
  try {
    const response = await fetch(`api/simulator/${what}`, { method: "POST", body });
    part("problem").textContent = response.ok ? "" : (await response.json()).message;
  } catch {
    part("problem").textContent = "The demo has stopped.";
  }
}

function button(what, name, textContent = name) {
  const onclick = () => present(what, name);
  return Object.assign(document.createElement("button"), { textContent, onclick });
}

async function show(response) {
  const { badges, fingers, is_unlocked: isUnlocked } = await response.json();
  if (!part("fingers").children.length) {
    part("badges").append(...badges.map((name) => button("holder", name, `${name}'s badge`)));
    part("fingers").append(...fingers.map((name) => button("finger", name)));
  }
  const words = isUnlocked ? "The lock is released" : "The lock is shut";
  if (part("lock").textContent !== words) part("lock").textContent = words;
  part("lock").classList.toggle("released", isUnlocked);
  part("simulator").hidden = false;
  await pause(LOCK_POLL_MILLISECONDS);
}

part("keypad").addEventListener("submit", (event) => {
  event.preventDefault();
  present("keys", part("keys").value);
  part("keys").value = "";
});
part("badge").addEventListener("change", async ({ target }) => {
  if (target.files.length) await present("badge", target.files[0]);
  target.value = "";
});
follow("api/simulator", show, () => (part("simulator").hidden = true));
