// What the System page's cards share.
import { h } from "../../dom.js";
import { action } from "../../forms.js";
import { plainly } from "../../plain-words.js";
import { can } from "../../session.js";

export function cardWithAction(title, button, ...children) {
  return h("section.card", h("div.row.spread", h("h2", title), button), children);
}

/** A row's button. Its spoken name says which row it is for. */
export function rowAction(label, subject, act, kind = "") {
  return Object.assign(action(label, act, `compact.${kind}`), { ariaLabel: `${label}: ${subject}` });
}

export function actionsColumn(cell) {
  return { title: h("span.visually-hidden", "Actions"), cell: (row) => h("div.row.row-end", cell(row)) };
}

export function copyable(text) {
  const copy = action("Copy", async () => {
    await navigator.clipboard.writeText(text).then(
      () => (copy.textContent = "Copied"),
      () => getSelection().selectAllChildren(shown), // Left for the operator to copy by hand.
    );
  });
  const shown = h("code.copyable", text);
  return h("div.stack.tight", shown, h("div.row", copy));
}

/** Show an admin what the server has put between backticks as a command. Others cannot run it. */
export function withCommands(text) {
  if (!can("admin")) return plainly(text);
  return text.split("`").map((part, at) => (at % 2 ? h("code", part) : part));
}
