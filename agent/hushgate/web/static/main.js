// The frame around the pages, and the routing between them.
//
// The address #/people/ID?x=1 calls pages/people.js's default export with
// {path: ["ID"], query, signal}. It returns the content. `signal` aborts when the page is left.
import { api, connection } from "./api.js";
import { fill, h } from "./dom.js";
import { inWords } from "./format.js";
import { action } from "./forms.js";
import { icon } from "./icons.js";
import { can, session } from "./session.js";
import { changePassword, signInForm, welcomeForm } from "./sign-in.js";
import { followSignIn, signedOutBanner } from "./signed-in.js";
import { reminders } from "./unfinished.js";
import { isHeld, mayLeave, onLeaving, release } from "./unsaved.js";
import { empty, messageOf, notice, pageHeader } from "./widgets.js";

// Each page, and the least role that sees it.
const PAGES = {
  today: "viewer",
  people: "viewer",
  enrol: "desk",
  import: "desk",
  access: "viewer",
  events: "viewer",
  system: "viewer",
};
const RETRY_MILLISECONDS = 2000;

const app = document.getElementById("app");
const offline = notice("The connection to Hushgate is lost. Trying again…", "bad");
const mistake = notice(
  "The site's settings have a mistake, which the System page names. You can still shut people out, but not enrol them.",
  "bad",
);
let leaving = new AbortController();
offline.hidden = mistake.hidden = true;

function brand() {
  return h("div.brand", h("img", { src: "logo.svg", alt: "", width: 28, height: 28 }), "Hushgate");
}

function showEntrance(title, ...content) {
  document.title = `${title} · Hushgate`;
  fill(app, h("main.entrance.stack", brand(), h("div.card", h("h1", title), content)));
  app.querySelector("input")?.focus();
}

function sidebar(current) {
  const link = (name) =>
    h("a", { href: `#/${name}`, "aria-current": name === current && "page" }, icon(name), inWords(name));
  return h(
    "header.sidebar",
    brand(),
    h("nav", { "aria-label": "Pages" }, Object.keys(PAGES).filter((one) => can(PAGES[one])).map(link)),
    account(),
  );
}

function account() {
  const { name, role } = session.operator;
  return h(
    "div.account",
    h("p", h("strong", name), h("span.muted.small", inWords(role))),
    h("div.row", action("Password", changePassword, "compact"), action("Sign out", signOut, "compact")),
  );
}

function banners(current) {
  const screen = { href: session.demo_screen, target: "_blank", rel: "noreferrer" };
  const demo = ["Demo data, deleted when you stop. ", h("a", screen, "Open the simulated door")];
  const sheet = ["Your import's badges are not confirmed as printed. ", h("a", { href: "#/import" }, "See the sheet")];
  const waiting = session.badge_sheets > 0 && current !== "import" && notice(sheet, "warn");
  const notices = [offline, signedOutBanner, mistake, waiting, reminders(), session.demo_screen && notice(demo)];
  return h("aside.banners", { "aria-label": "Notices" }, ...notices);
}

async function pageContent(name, context) {
  if (!Object.hasOwn(PAGES, name)) return [pageHeader("Not found"), empty("There is no such page.")];
  if (!can(PAGES[name])) {
    const explanation = `This page needs the ${PAGES[name]} role. Ask an admin.`;
    return [pageHeader(inWords(name)), empty("You cannot use this page.", explanation)];
  }
  // A browser does not fetch a module again after a failure, so only a reload can help.
  const page = await import(`./pages/${name}.js`).catch(() => null);
  const reload = action("Reload", () => location.reload());
  return page?.default(context) ?? [pageHeader(inWords(name)), empty("This page did not load.", null, reload)];
}

async function route() {
  release();
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
  const [place, search] = location.hash.slice(2).split("?");
  const [first, ...path] = place.split("/");
  if (first === "welcome") return showEntrance("Welcome", welcomeForm(path[0], beginAtToday));
  if (first === "sign-in") return signInByLink(path[0]);
  if (!signedOutBanner.hidden) session.operator = null;
  if (!session.operator) return showEntrance("Sign in", signInForm(begin));
  const name = first || "today";
  const content = await pageContent(name, { path, query: new URLSearchParams(search), signal });
  if (signal.aborted) return;
  const main = h("main.stack", content);
  const focusTitle = () => main.querySelector("h1")?.focus({ preventScroll: true });
  const skip = h("button.skip", { type: "button", onclick: focusTitle }, "Skip to the page");
  const side = sidebar(name);
  side.prepend(skip);
  document.title = `${inWords(name)} · Hushgate`; // No person's name goes into a browser's history.
  fill(app, h("div.frame", side, h("div", banners(name), main)));
  scrollTo(0, 0);
  focusTitle();
}

async function signInByLink(secret) {
  try {
    beginAtToday(await api("POST", "session/link", { body: { secret } }));
  } catch (error) {
    history.replaceState(null, "", "#/today");
    if (session.operator) route();
    else showEntrance("Sign in", notice(messageOf(error), "bad"), signInForm(begin));
  }
}

function begin(answer) {
  Object.assign(session, answer);
  signedOutBanner.hidden = true;
  return route();
}

function beginAtToday(answer) {
  history.replaceState(null, "", "#/today");
  return begin(answer);
}

async function signOut() {
  if (!(await mayLeave())) return;
  const { operator } = session;
  session.operator = null; // So that it ends the browser's sign-in, whoever has that now.
  try {
    await api("DELETE", "session");
  } catch (error) {
    session.operator = operator;
    if (error.reason !== "not_signed_in") throw error;
  }
  begin({ operator: null });
}

// A page that holds something keeps it, and its buttons catch up at the next page.
function redraw() {
  if (!isHeld()) return route();
  app.querySelector(".account")?.replaceWith(account());
}

followSignIn({ begin, redraw, signOut });
connection.addEventListener("settings", ({ detail }) => (mistake.hidden = !detail));
connection.addEventListener("offline", () => (offline.hidden = false));
connection.addEventListener("online", () => (offline.hidden = true));
setInterval(() => offline.hidden || api("GET", "session").catch(() => {}), RETRY_MILLISECONDS);
onLeaving(route);

api("GET", "session").then(begin, (error) => {
  showEntrance("Not available", notice(messageOf(error), "bad"), action("Reload", () => location.reload()));
});
