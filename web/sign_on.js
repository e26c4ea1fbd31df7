// Signs in through the server's provider, which sends the browser back to this page with a code.
import {request, token} from "./api.js";

// Session storage belongs to one tab, so a code that arrives in any other tab is of no use.
const FLOW_KEY = `reins.flow:${location.pathname}`;

/** @param {string} method @param {string} path @param {object} [json] */
async function ask(method, path, json) {
  return (await request(method, path, {json, bearer: ""})).json();
}

/** @returns {Promise<string | null>} the provider's host name */
export async function findProvider() {
  return (await ask("GET", "sign-on")).provider;
}

export async function leaveForProvider() {
  const page = location.origin + location.pathname;
  const {url, secret} = await ask("POST", "sign-on/start", {page});
  const sent = new URL(url).searchParams.get("state");
  sessionStorage.setItem(FLOW_KEY, JSON.stringify({secret, sent, route: location.hash}));
  location.assign(url);
}

/** If the provider has just sent the browser here, gets a token or throws. */
export async function returnFromProvider() {
  const query = new URLSearchParams(location.search);
  if (!query.has("code") && !query.has("error")) return;
  const {secret = "", sent = "", route = ""} = JSON.parse(sessionStorage.getItem(FLOW_KEY) ?? "{}");
  // Some providers leave the state out of a refusal.
  const state = query.get("state") ?? (query.has("code") ? "" : sent);
  sessionStorage.removeItem(FLOW_KEY);
  history.replaceState(null, "", location.origin + location.pathname + route);
  const error = [query.get("error"), query.get("error_description")].join(" ").trim().slice(0, 300);
  const made =
    await ask("POST", "sign-on/finish", {state, secret, code: query.get("code") ?? "", error});
  token.set(made.token, true);
}
