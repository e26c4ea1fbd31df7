// Sends authenticated requests to the server. Every URL is relative to the page.
import {withQuery} from "./router.js";

// The key includes the path, because several servers with different tokens may share one origin.
export const TOKEN_KEY = `reins.token:${location.pathname}`;
const SIGNED_ON_KEY = `reins.signed-on:${location.pathname}`;

export const token = {
  get: () => localStorage.getItem(TOKEN_KEY),
  /** Whether it came from the provider's sign-in. One that was typed in may be in use elsewhere. */
  isFromSignOn: () => localStorage.getItem(SIGNED_ON_KEY) === "true",
  /** @param {string} value */
  set(value, isFromSignOn = false) {
    localStorage.setItem(SIGNED_ON_KEY, String(isFromSignOn));
    localStorage.setItem(TOKEN_KEY, value);
  },
  forget() {
    localStorage.removeItem(TOKEN_KEY);
    localStorage.removeItem(SIGNED_ON_KEY);
  },
};

/** The Date header has whole seconds, so a smaller difference between the clocks is noise. */
const MIN_SKEW_MS = 3000;
let skewMs = 0;

/** In seconds since 1970, by the server's clock, which is the one in a job's events. */
export function serverTime() {
  return (Date.now() + (Math.abs(skewMs) >= MIN_SKEW_MS ? skewMs : 0)) / 1000;
}

export class ApiError extends Error {
  /** @param {number} status 0 if there was no response @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error @param {...number} statuses */
export function hasStatus(error, ...statuses) {
  return error instanceof ApiError && statuses.includes(error.status);
}

/**
 * @typedef {{query?: Query, json?: object, body?: Blob, signal?: AbortSignal, bearer?: string}} Options
 */

/** @param {Response} response */
async function responseError(response) {
  const body = await response.json().catch(() => null);
  const message = body?.error?.message ?? `The server answered with status ${response.status}.`;
  return new ApiError(response.status, message);
}

/**
 * An empty `bearer` sends no token.
 * Returns a successful response or throws. A 401 also fires "tokenrefused" on the window.
 * @param {string} method @param {string} path @param {Options} options
 */
export async function request(method, path, {query, json, body, signal, bearer} = {}) {
  // The browser counts HTTPS and loopback as secure.
  if (!isSecureContext)
    throw new ApiError(
      0, "The token would cross the network unencrypted. Open this page over HTTPS.");
  const headers = new Headers();
  if (bearer !== "") headers.set("Authorization", `Bearer ${bearer ?? token.get()}`);
  if (json) headers.set("Content-Type", "application/json");
  const response = await fetch(withQuery(`v1/${path}`, query), {
    method,
    headers,
    signal,
    body: json ? JSON.stringify(json) : body,
    cache: "no-store",
  }).catch((error) => {
    throw signal?.aborted ? error : new ApiError(0, "The server cannot be reached.");
  });
  skewMs = Date.parse(response.headers.get("Date") ?? "") - Date.now();
  if (response.status === 401 && bearer === undefined) dispatchEvent(new Event("tokenrefused"));
  if (!response.ok) throw await responseError(response);
  return response;
}

/** @param {string} path @param {Options} [options] */
export async function get(path, options) {
  return (await request("GET", path, options)).json();
}

/** @param {string} path @param {object} json @param {Query} [query] */
export async function post(path, json = {}, query) {
  return (await request("POST", path, {json, query})).json();
}

/** @param {JobName} job @param {string} method @param {string} rest @param {Options} options */
export function jobRequest(job, method, rest = "", options = {}) {
  const query = {owner: job.owner, ...options.query};
  return request(method, `jobs/${encodeURIComponent(job.id)}${rest}`, {...options, query});
}

/** @param {JobName} job @param {string} verb @param {object} json @returns {Promise<Job>} */
export async function jobPost(job, verb, json = {}) {
  return (await jobRequest(job, "POST", `/${verb}`, {json})).json();
}
