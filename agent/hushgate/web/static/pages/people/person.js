// One person's page, and the page that adds someone.
import { api, connection, refusal, whenSignedIn } from "../../api.js";
import { fill, h } from "../../dom.js";
import { action, form } from "../../forms.js";
import { hold, release } from "../../unsaved.js";
import { card, empty, keepingFocus, messageOf, notice, pageHeader, tag, toast } from "../../widgets.js";
import { anotherBadge, badgesCard } from "./badges.js";
import { accessCard, credentialsCard, eventsCard } from "./cards.js";
import { groupNames, mayEdit, statusTag } from "./common.js";
import { BLANK, Editor } from "./editor.js";
import { dataCard, leavingActions } from "./leaving.js";
import { gateNews } from "./removing.js";

const MEANWHILE =
  "Someone else changed this person meanwhile, so nothing was saved. " +
  "What you typed is still here. Check it, and save again.";

function back() {
  return h("p", h("a", { href: "#/people" }, "← All people"));
}

function failed(error, signal) {
  if (error.name === "AbortError") return [];
  const reload = () => dispatchEvent(new Event("hashchange"));
  const again = action("Try again", reload);
  whenSignedIn(error, reload, signal);
  const problem =
    error.reason === "unknown_person"
      ? empty("There is no such person", "They may have been erased.")
      : [notice(messageOf(error), "bad"), h("div.row", again)];
  return [back(), pageHeader("People"), problem];
}

export async function newPerson(signal) {
  const heading = [back(), pageHeader("Add with a card or code")];
  if (!mayEdit()) return [heading, empty("You cannot add people here.", "That needs the desk role, at the kiosk.")];
  try {
    const editor = new Editor(BLANK, await groupNames(signal));
    hold(() => editor.unsaved());
    const add = async () => {
      const person = await api("POST", "people", { body: editor.changes() });
      toast("Added.");
      release();
      location.replace(`#/people/${person.id}`);
    };
    const about = card(
      "No face or finger is needed",
      h("p", "This suits a visitor, or anyone who prefers not to give one. You can add one later."),
      h("p.muted", "With a card reader at the desk, click in Card number and present the card."),
    );
    return [heading, h("div.columns", card("Details", form("Add", add, editor.fields)), about)];
  } catch (error) {
    return failed(error, signal);
  }
}

export async function personPage(id, part, signal) {
  try {
    const asked = [api("GET", `people/${id}`, { signal }), groupNames(signal)];
    const [person, groups] = await Promise.all(asked);
    return part === "badge" ? await anotherBadge(person, signal) : drawPerson(person, groups, signal);
  } catch (error) {
    return failed(error, signal);
  }
}

function drawPerson(person, groups, signal) {
  const path = `people/${person.id}`;
  const editor = new Editor(person, groups);
  hold(() => editor.unsaved());
  const [title, state, actions, held] = [h("h1", { tabindex: -1 }), h("span"), h("div.row"), h("div.stack")];
  const news = gateNews(person.id, signal);
  const [access, events] = [accessCard(path, signal), eventsCard(person.id, signal)];
  const show = () => {
    const hadFocus = actions.contains(document.activeElement);
    fill(title, editor.person.name);
    fill(state, statusTag(editor.person), editor.person.left && [" ", tag("Has left: will be erased unless resumed", "warn")]);
    fill(actions, mayEdit() && leavingActions(editor.person, acted));
    keepingFocus(held, () => fill(held, badgesCard(editor.person, removed), credentialsCard(editor.person, acted, removed)));
    if (hadFocus) actions.querySelector("button").focus();
  };
  const showAll = () => [show(), access.reload(), events.reload()];
  const acted = (newer) => {
    editor.merge(newer, { isOwn: true });
    showAll();
  };
  const removed = (newer) => {
    acted(newer);
    news.removed();
  };
  const save = async () => {
    const changes = editor.changes();
    if (!Object.keys(changes).length) return toast("There is nothing to save.");
    try {
      const saved = await api("PATCH", path, { body: changes, seen: editor.person });
      editor.reset(saved);
      toast("Saved.");
      showAll();
    } catch (error) {
      throw error.reason === "changed_meanwhile" ? refusal(MEANWHILE) : error;
    }
  };
  const catchUp = (newer) => {
    editor.merge(newer);
    showAll();
  };
  // If this fails, the record stays stale, and the next action is refused and asks again.
  connection.addEventListener("stale", () => api("GET", path, { signal }).then(catchUp, () => {}), { signal });
  show();
  const details = mayEdit() ? form("Save", save, editor.fields) : h("fieldset.stack", { disabled: true }, editor.fields);
  return [
    back(),
    h("div.page-header", h("div.person-title", title, state), actions),
    h(
      "div.columns",
      card("Details", details),
      h("div.stack", news, access, held, events, dataCard(() => editor.person)),
    ),
  ];
}
