// The frame around the pages, and the routing between them.
//
// The address #/people/ID?x=1 calls pages/people.js's default export with
// {path: ["ID"], query, signal}. It returns the content. `signal` aborts when the page is left.
import { api, connection } from "./api.js";
import { fill, h } from "./dom.js";
import { inWords } from "./format.js";
import { action, openDialog } from "./forms.js";
import { icon } from "./icons.js";
import { can, session } from "./session.js";
import { changePassword, signInForm, welcomeForm } from "./sign-in.js";
import { isHeld, mayLeave, release } from "./unsaved.js";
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
  "site.toml has a mistake, which the System page names. You can still shut people out, but not enrol them.",
  "bad",
);
let leaving = new AbortController();
let signingInAgain = null;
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
  const { name, role } = session.operator;
  const signOut = async () => (await mayLeave()) && begin(await api("DELETE", "session"));
  return h(
    "header.sidebar",
    brand(),
    h("nav", { "aria-label": "Pages" }, Object.keys(PAGES).filter((one) => can(PAGES[one])).map(link)),
    h(
      "div.account",
      h("p", h("strong", name), h("span.muted.small", inWords(role))),
      h("div.row", action("Password", changePassword, "compact"), action("Sign out", signOut, "compact")),
    ),
  );
}

function banners(current) {
  const screen = { href: session.demo_screen, target: "_blank", rel: "noreferrer" };
  const demo = ["Demo data, deleted when you stop. ", h("a", screen, "Open the simulated door")];
  const sheet = ["Your import's badges are not confirmed as printed. ", h("a", { href: "#/import" }, "See the sheet")];
  const waiting = session.badge_sheets > 0 && current !== "import" && notice(sheet, "warn");
  const notices = [offline, mistake, waiting, session.demo_screen && notice(demo)];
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
  return route();
}

function beginAtToday(answer) {
  history.replaceState(null, "", "#/today");
  return begin(answer);
}

// The page stays behind the dialog, so that what was typed into it is not lost.
connection.addEventListener("signed-out", () => {
  if (signingInAgain || !session.operator) return;
  const { name } = session.operator;
  const done = (answer) => {
    signingInAgain.close("signed in");
    if (answer.operator.name === name) Object.assign(session, answer);
    else begin(answer);
  };
  signingInAgain = openDialog("Your sign-in has ended", signInForm(done, name));
  signingInAgain.addEventListener("close", ({ target }) => {
    signingInAgain = null;
    if (!target.returnValue) begin({ operator: null });
  });
});
connection.addEventListener("settings", ({ detail }) => (mistake.hidden = !detail));
connection.addEventListener("offline", () => (offline.hidden = false));
connection.addEventListener("online", () => (offline.hidden = true));
setInterval(() => offline.hidden || api("GET", "session").catch(() => {}), RETRY_MILLISECONDS);
addEventListener("hashchange", async ({ oldURL, newURL }) => {
  if (isHeld()) {
    history.replaceState(null, "", oldURL);
    if (!(await mayLeave())) return;
    history.replaceState(null, "", newURL);
  }
  route();
});

api("GET", "session").then(begin, (error) => {
  showEntrance("Not available", notice(messageOf(error), "bad"), action("Reload", () => location.reload()));
});
