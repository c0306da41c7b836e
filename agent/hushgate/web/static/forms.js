// Fields, and the buttons, forms and dialogs that act once however often they are clicked.
import { whenSignedIn } from "./api.js";
import { fill, h } from "./dom.js";
import { messageOf, notice, toast } from "./widgets.js";

let lastId = 0;

/** Label a control. Given attributes in place of a control, make an input with them. */
export function field(label, control, hint) {
  if (!(control instanceof Element)) control = h("input", { autocomplete: "off", ...control });
  control.id = `field-${++lastId}`;
  const described = hint && h("p.muted.small", { id: `${control.id}-hint` }, hint);
  if (described) control.setAttribute("aria-describedby", described.id);
  return h("div.field", h("label", { for: control.id }, label), control, described);
}

/** A checkbox, or with `type: "radio"` a radio button. */
export function choice(label, attributes, hint) {
  const words = h("span", label, hint && h("span.muted.small", hint));
  return h("label.choice", h("input", { type: "checkbox", ...attributes }), words);
}

/** `options` are [value, label] pairs. */
export function select(attributes, options, chosen) {
  const option = ([value, label]) => h("option", { value, selected: value === chosen }, label);
  return h("select", attributes, options.map(option));
}

/** `kind` is classes such as "primary" or "danger.compact". A failure shows as a toast. */
export function action(label, act, kind = "") {
  const button = h(`button.${kind}`, { type: "button" }, label);
  button.addEventListener("click", (event) => {
    // A quick action can end between the two clicks of a double click.
    if (event.detail < 2) whileBusy(button, act, (error) => toast(messageOf(error), "bad"));
  });
  return button;
}

/** `act` gets the FormData. If it throws, the message is shown, and what was typed stays. */
export function form(label, act, children, { kind = "primary", beside = [] } = {}) {
  const onclick = (event) => event.detail > 1 && event.preventDefault();
  const button = h(`button.${kind}`, { onclick }, label);
  const failure = h("div", { hidden: true });
  const element = h("form", children, failure, h("div.row", button, beside));
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    failure.hidden = true;
    whileBusy(button, () => act(new FormData(element)), (error) => {
      fill(failure, notice(messageOf(error), "bad")).hidden = false;
      whenSignedIn(error, () => (failure.hidden = true));
      failure.scrollIntoView({ block: "nearest" });
    });
  });
  return element;
}

/** Ask in a dialog. Resolves to true once `act(FormData)` has succeeded, or false on Cancel. */
export function ask(title, children, label, act = () => {}, { danger = false, dismiss = "Cancel" } = {}) {
  return new Promise((resolve) => {
    const close = () => dialog.close();
    const cancel = h("button", { type: "button", autofocus: danger, onclick: close }, dismiss);
    const submit = async (values) => {
      await act(values);
      resolve(true);
      close();
    };
    const kind = danger ? "primary.danger" : "primary";
    const dialog = openDialog(title, form(label, submit, children, { kind, beside: cancel }));
    dialog.addEventListener("close", () => resolve(false));
  });
}

/** Show something in a dialog until it is closed. */
export function show(title, ...children) {
  const done = h("button.primary", { type: "button", onclick: () => dialog.close() }, "Done");
  const dialog = openDialog(title, children, h("div.row", done));
  return dialog;
}

export function openDialog(title, ...children) {
  // One dialog may open another and then close, so the focus goes back along the whole chain.
  const focused = document.activeElement;
  const openers = [focused, ...(focused.closest("dialog")?.openers ?? [])];
  const onclose = () => {
    dialog.remove();
    if (document.activeElement === document.body) openers.find((one) => one.isConnected)?.focus();
  };
  const attributes = { "aria-label": title, onclose };
  const dialog = h("dialog", attributes, h("div.stack", h("h2", title), children));
  dialog.openers = openers;
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

// A disabled button would lose the keyboard's focus, so it is only marked.
async function whileBusy(button, act, fail) {
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true";
  try {
    await act();
  } catch (error) {
    if (error.name !== "AbortError") fail(error);
  } finally {
    button.ariaDisabled = null;
  }
}
