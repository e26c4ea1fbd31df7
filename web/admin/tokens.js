// Lists, makes and revokes tokens: a person's own, or anybody's for an admin.
import {get, post, request, serverTime} from "../api.js";
import {button, field, when} from "../controls.js";
import {ask} from "../dialog.js";
import {fill, h, setTitle} from "../dom.js";
import {moment} from "../format.js";
import {go, link} from "../router.js";
import {empty, load, toast} from "../states.js";

import {table} from "./table.js";

/** @param {NewToken} made @returns {HTMLElement} the secret, which is never shown again */
export function secretCard(made) {
  const secret =
    h("input", {class: "grow", readonly: true, value: made.token, "aria-label": "The new token"});
  secret.addEventListener("focus", () => secret.select());
  const copy = async () => {
    await navigator.clipboard.writeText(made.token);
    toast("The token is copied.");
  };
  /** @type {HTMLElement} */
  const card = h("section", {class: "card stack secret", role: "status"},
    h("h2", "", `The new token of ${made.user}`),
    h("p", "muted",
      `Copy it now, because it is not shown again. It expires on ${moment(made.expires)}.`),
    h("div", "row", secret, button("Copy", copy, "primary"), button("Done", () => card.remove())));
  return card;
}

/** @param {string} user @param {number | null} latest @param {(made: NewToken) => void} done */
function askForToken(user, latest, done) {
  const label = h("input", {name: "label", maxlength: 100, autocomplete: "off"});
  const days = h("input", {name: "days", type: "number", min: 0, step: "any"});
  const work = async () => done(await post("tokens",
    {user, label: label.value.trim(), days: days.value ? Number(days.value) : undefined}));
  ask({title: `New token for ${user}`, verb: "Make the token", work},
    field("Label", label, "What it is for, such as a laptop or a script."),
    field("Days", days,
      latest ? `If empty, 90. It expires on ${moment(latest)} at the latest.` : "If empty, 90."));
}

/** @param {UserToken} token @param {() => void} done */
function askToRevoke({id, user, label, current}, done) {
  const work = async () => {
    await request("DELETE", `tokens/${id}`, {query: {user}});
    toast("The token is revoked.");
    done();
  };
  ask({title: `Revoke ${label || id}?`, verb: "Revoke it", danger: true, work},
    h("p", "",
      current ? "This page uses that token, so you will be signed out."
              : `Whatever uses this token of ${user} loses access at once.`,
      " Tokens that were made with it stay valid, so if it was stolen, revoke all."));
}

/** @param {string} user @param {() => void} done */
function askToRevokeAll(user, done) {
  const work = () => request("DELETE", "tokens/all", {query: {user}}).then(done);
  ask({title: `Revoke every token of ${user}?`, verb: "Revoke them", danger: true, work},
    h("p", "", "Every browser, terminal and script that uses one is signed out at once."));
}

/** @param {UserToken} token @param {() => void} changed */
function cells(token, changed) {
  const hasExpired = token.expires <= serverTime();
  return [
    [
      h("b", "", token.label || "No label"), " ", h("code", "muted", token.id),
      token.current && h("span", "tag", "this page")
    ],
    when(token.created),
    h("span", hasExpired ? "warn" : "", hasExpired && "Expired ", moment(token.expires)),
    token.used ? when(token.used) : "Never",
    button("Revoke", () => askToRevoke(token, changed), "danger"),
  ];
}

/** @param {Page} page @param {string} user @returns {Child[]} */
export function tokensOf({signal}, user) {
  const secret = h("div"), list = h("div");
  /** @type {number | null} */
  let latest = null;
  /** @returns {Promise<void>} */
  const show = () => load(list, async () => {
    /** @type {{tokens: UserToken[], latest_expiry: number | null}} */
    const {tokens, latest_expiry} = await get("tokens", {query: {user}, signal});
    latest = latest_expiry;
    if (!tokens.length) return empty("No tokens");
    return table(["Token", "Made", "Expires", "Last used", ""], tokens.reverse(), "tokens",
      (token) => cells(token, show));
  });
  const add = () => askForToken(user, latest, (made) => {
    fill(secret, secretCard(made));
    show();
  });
  show();
  return [
    h("div", "row", h("p", "grow muted", `A token lets a command or a script act as ${user}.`),
      button("Revoke all", () => askToRevokeAll(user, show), "danger"),
      button("New token", add, "primary")),
    secret, list
  ];
}

/** @param {Page} page */
export function tokensPage(page) {
  setTitle("Your tokens");
  fill(page.root, h("h1", "", "Your tokens"), h("div", "stack", tokensOf(page, page.me.user)));
}

/** @param {Page} page @returns {Promise<Child>} */
async function everybodysTokens(page) {
  /** @type {{tokens: UserToken[]}} */
  const {tokens} = await get("tokens", {query: {all: true}, signal: page.signal});
  return table(["User", "Token", "Made", "Expires", "Last used", ""], tokens, "tokens",
    (token) => [h("a", {href: link("admin/tokens", {user: token.user})}, token.user),
      ...cells(token, () => go())]);
}

/** @param {Page} page @param {HTMLElement} place */
export function tokensTab(page, place) {
  const user = page.query.get("user");
  if (user) fill(place, h("h2", "", `The tokens of ${user}`), tokensOf(page, user));
  else load(place, () => everybodysTokens(page));
}
