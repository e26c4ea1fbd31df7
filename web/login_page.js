// Lets a person confirm a `reins login`. The code is typed, never taken from a link, so that a
// stranger's link cannot be confirmed with one click.
import {post} from "./api.js";
import {button, field, form, submit, when} from "./controls.js";
import {fill, h, setTitle} from "./dom.js";
import {moment} from "./format.js";
import {empty} from "./states.js";

/** @param {Page} page @param {string} code */
async function confirmation({root, me}, code) {
  const login = await post("logins/find", {code});
  /** @param {boolean} confirm */
  const decide = async (confirm) => {
    await post("logins/decide", {code, confirm});
    fill(root,
      confirm ? empty("The terminal is signed in", "You can close this page.")
              : empty("The terminal was not signed in"));
  };
  fill(root,
    h("div", "card stack login", h("h1", "", `Let this terminal act as ${me.user}?`),
      h("p", "", h("strong", "", login.label), ` asked from ${login.address}, `,
        when(login.created), `. Its token would last until ${moment(login.token_expires)}.`),
      h("p", "notice warn",
        "Confirm only if you ran this command yourself. " +
          "If somebody sent you the code, they would get your account."),
      h("div", "row end", button("Deny", () => decide(false)),
        button("Confirm", () => decide(true), "primary"))));
}

/** @param {Page} page */
export function loginPage(page) {
  const input = h("input", {
    name: "code",
    required: true,
    maxlength: 32,
    autocomplete: "off",
    autocapitalize: "characters",
    spellcheck: "false",
  });
  setTitle("Sign in a terminal");
  fill(page.root,
    form("card stack login", () => confirmation(page, input.value),
      h("h1", "", "Sign in a terminal"),
      field("Code", input, "The one that reins login has printed."), submit("Continue")));
  input.focus();
}
