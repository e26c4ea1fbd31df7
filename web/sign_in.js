import {get, hasStatus, token} from "./api.js";
import {field, form, submit} from "./controls.js";
import {fill, h, setTitle} from "./dom.js";
import {findProvider, leaveForProvider} from "./sign_on.js";

const REFUSED = "This token is not valid. It may be mistyped, expired or revoked.";

/** @param {() => void} done @param {boolean} isMain */
function tokenForm(done, isMain) {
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
  return form("stack", check,
    field("Token", input,
      "Whoever runs this server can make you one. It stays in this browser until you sign out."),
    isMain ? submit("Sign in") : submit("Use this token", ""));
}

/** @param {string} notice why the user is here @param {() => void} done @param {AbortSignal} signal */
export async function signIn(notice, done, signal) {
  const provider = await findProvider().catch(() => null);
  if (signal.aborted) return;
  const card = h("div", "card stack",
    h("h1", "brand", h("img", {src: "assets/icon.svg", alt: ""}), "Sign in to reins"),
    notice && h("p", {class: "notice warn", role: "alert"}, notice),
    provider && form("stack", leaveForProvider, submit(`Sign in with ${provider}`)),
    provider && h("p", "or", "or"), tokenForm(done, !provider));
  setTitle("Sign in");
  fill(document.body, h("main", "sign-in", card));
  card.querySelector(provider ? "button" : "input")?.focus();
}
