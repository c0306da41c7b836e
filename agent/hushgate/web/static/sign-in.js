// The forms for signing in and for choosing a password. Each hands `done` the new session.
import { api, refusal } from "./api.js";
import { h } from "./dom.js";
import { ask, field, form } from "./forms.js";
import { loaded, notice, toast } from "./widgets.js";

const PASSWORD_HINT = "At least 12 characters. Three or four unrelated words do well.";

export function signInForm(done, name = "", beside = []) {
  const signIn = async (values) =>
    done(await api("POST", "session", { body: Object.fromEntries(values) }));
  return form("Sign in", signIn, [
    field("Name", { name: "name", value: name, required: true, autocomplete: "username" }),
    passwordField("Password", "password", "current-password"),
  ], { beside });
}

export function welcomeForm(secret, done) {
  const accept = async (values) => {
    const body = { secret, name: values.get("name"), password: repeatedPassword(values) };
    done(await api("POST", "session/acceptance", { body }));
  };
  const draw = ({ name, refused }) => {
    if (refused) return usedLink(refused);
    const named = { name: "name", value: name, readonly: Boolean(name), required: true };
    return form("Save and sign in", accept, [
      h("p.muted", name ? "Choose your password." : "You will be this site's first admin."),
      field("Name", { ...named, autocomplete: "username" }),
      newPasswordFields(),
    ]);
  };
  const read = () =>
    api("POST", "session/invitation", { body: { secret } }).catch((error) => {
      if (error.reason !== "bad_link") throw error;
      return { refused: error };
    });
  return loaded(read, draw);
}

function usedLink({ message }) {
  const signIn = h("a.button.primary", { href: "#/today" }, "Sign in");
  return [notice(message, "bad"), h("p", "If you have chosen your password already, sign in with it."), h("div.row", signIn)];
}

export async function changePassword() {
  const change = (values) => {
    const body = { password: values.get("password"), new_password: repeatedPassword(values) };
    return api("PUT", "session/password", { body });
  };
  const fields = [passwordField("Present password", "password", "current-password")];
  if (await ask("Change your password", [fields, newPasswordFields()], "Change", change)) {
    toast("Your password is changed, and your other sign-ins have ended.");
  }
}

function passwordField(label, name, autocomplete, hint) {
  return field(label, { name, type: "password", required: true, autocomplete }, hint);
}

function newPasswordFields() {
  return [
    passwordField("New password", "chosen", "new-password", PASSWORD_HINT),
    passwordField("Repeat it", "repeated", "new-password"),
  ];
}

function repeatedPassword(values) {
  if (values.get("chosen") === values.get("repeated")) return values.get("chosen");
  throw refusal("The two new passwords differ.");
}
