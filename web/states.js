// Loading indicators, empty states, toasts and error displays.
import {fill, h} from "./dom.js";

export const toasts = h("div", {class: "toasts", role: "status"});

/** @param {unknown} error */
export function messageOf(error) {
  const text = error instanceof Error ? error.message : String(error);
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {string} text */
export function toast(text, bad = false) {
  const note = h("div", bad ? "toast bad" : "toast", text);
  note.addEventListener("click", () => note.remove());
  fill(toasts, note);
  setTimeout(() => note.remove(), bad ? 12000 : 4000);
}

export function loading() {
  return h("p", {class: "state loading", role: "status"}, h("span", "spinner"), "Loading…");
}

/** @param {string} title @param {...Child} more */
export function empty(title, ...more) {
  return h("div", "state empty", h("h2", "", title), more.map((each) => each && h("p", "", each)));
}

/** @param {unknown} error @param {() => void} retry */
export function failure(error, retry) {
  return h("div", {class: "state failure", role: "alert"}, h("h2", "", "This could not be loaded"),
    h("p", "", messageOf(error)), h("p", "", h("button", {onclick: retry}, "Try again")));
}

/** @type {WeakMap<Element, object>} */
const latest = new WeakMap();

/**
 * Fills `place` with the result of `make`, or with its error. If loads overlap, the last one
 * wins.
 * @param {HTMLElement} place @param {() => Promise<Child | Child[]>} make
 */
export async function load(place, make) {
  const mine = {};
  latest.set(place, mine);
  fill(place, loading());
  const content = await make().catch((error) => failure(error, () => load(place, make)));
  if (latest.get(place) === mine) fill(place, content);
}
