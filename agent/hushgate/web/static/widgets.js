// The parts that every page is made of. A `tone` is "good", "warn" or "bad".
import { whenSignedIn } from "./api.js";
import { fill, h } from "./dom.js";

const TOAST_MILLISECONDS = 6000;

export function pageHeader(title, ...actions) {
  return h("div.page-header", h("h1", { tabindex: -1 }, title), h("div.row", actions));
}

export function card(title, ...children) {
  return h("section.card", title && h("h2", title), children);
}

export function tag(text, tone = "") {
  return h(`span.tag.${tone}`, text);
}

export function notice(content, tone = "") {
  return h(`div.notice.${tone}`, { role: tone === "bad" && "alert" }, content);
}

export function empty(title, explanation, ...actions) {
  return h("div.empty", h("strong", title), explanation && h("p", explanation), actions);
}

export function spinner(words = "Loading…") {
  return h("div.empty.loading", { role: "status" }, words);
}

export function toast(text, tone = "good") {
  const shown = notice(text, tone);
  fill(document.getElementById("toasts"), shown);
  setTimeout(() => shown.remove(), TOAST_MILLISECONDS * (tone === "good" ? 1 : 2));
}

/** Each column is {title, cell(row), wideOnly}. One that is `wideOnly` is left out on a phone. */
export function table(label, columns, rows) {
  const cell = (name, column, content) => h(name + (column.wideOnly ? ".wide-only" : ""), content);
  const head = h("tr", columns.map((one) => cell("th", one, one.title)));
  const body = rows.map((row) => h("tr", columns.map((one) => cell("td", one, [one.cell(row)]))));
  const box = { role: "group", "aria-label": label, tabindex: 0 };
  return h("div.table-box", box, h("table", h("thead", head), h("tbody", body)));
}

/**
 * Return a box that shows a spinner, then what `draw(await fetch())` returns, or else the error.
 * Its `reload()` keeps the old content meanwhile, and drops an answer that was overtaken.
 */
export function loaded(fetch, draw) {
  const box = h("div.stack", spinner());
  let latest = 0;
  box.reload = async () => {
    const own = ++latest;
    try {
      const data = await fetch();
      if (own === latest) keepingFocus(box, () => fill(box, draw(data)));
    } catch (error) {
      if (own !== latest || error.name === "AbortError") return;
      const again = h("button", { type: "button", onclick: box.reload }, "Try again");
      fill(box, notice(messageOf(error), "bad"), h("div.row", again));
      whenSignedIn(error, () => box.isConnected && box.reload());
    }
  };
  box.reload();
  return box;
}

/** Redraw part of a page. If the focus was in it, it goes to the same button, or stays near. */
export function keepingFocus(box, redraw) {
  const focused = document.activeElement;
  const hadFocus = box.contains(focused);
  redraw();
  if (!hadFocus || focused.isConnected) return;
  const nameOf = (one) => one.ariaLabel ?? one.textContent;
  const same = [...box.querySelectorAll(focused.localName)].find((one) => nameOf(one) === nameOf(focused));
  if (!same) box.tabIndex = -1;
  (same ?? box).focus({ preventScroll: true });
}

/** Return an error's words. One that is not the API's is a fault in a page, and is reported too. */
export function messageOf(error) {
  if (!error.reason) reportError(error);
  return error.message;
}
