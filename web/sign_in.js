import {get, hasStatus, token} from "./api.js";
import {field, form, submit} from "./controls.js";
import {fill, h, setTitle} from "./dom.js";

const REFUSED = "This token is not valid. It may be mistyped, expired or revoked.";

/** @param {string} notice why the user is here @param {() => void} done */
export function signIn(notice, done) {
  const input =
    h("input", {name: "token", type: "password", required: true, autocomplete: "current-password"});
  const check = async () => {
    const bearer = input.value.trim();
    if (!/^[!-~]+$/.test(bearer)) throw new Error(REFUSED);
    await get("me", {bearer}).catch((error) => {
      throw hasStatus(error, 401) ? new Error(REFUSED) : error;
    });
    token.set(bearer);
    done();
  };
  setTitle("Sign in");
  fill(document.body,
    h("main", "sign-in",
      form("card stack", check,
        h("h1", "brand", h("img", {src: "assets/icon.svg", alt: ""}), "Sign in to reins"),
        notice && h("p", {class: "notice warn", role: "alert"}, notice),
        field("Token", input,
          "Whoever runs this server can make you one. It stays in this browser until you sign out."),
        submit("Sign in"))));
  input.focus();
}
