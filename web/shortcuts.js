// Single-key shortcuts, active while no field has the focus. Pages mark targets with data-key.
import {h} from "./dom.js";
import {go, link} from "./router.js";

const KEYS = [
  ["n", "New job"],
  ["/", "Search, or filter"],
  ["j k", "Next, previous row"],
  ["m", "Write to the job"],
  ["Ctrl+Enter", "Send, or save"],
];

export function shortcutList() {
  return h("dl", "keys", KEYS.flatMap(([keys,
    what]) => [h("dt", "", keys.split(" ").map((key) => h("kbd", "", key))), h("dd", "", what)]));
}

/** @param {string} selector */
function visible(selector) {
  const all = /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(selector));
  return [...all].filter((element) => element.offsetParent);
}

/** @param {number} step */
function move(step) {
  const rows = visible("[data-row], .call > summary, .file > summary");
  const at = rows.findIndex((row) => row === document.activeElement);
  (at < 0 ? rows.at(step > 0 ? 0 : -1) : rows[at + step])?.focus();
}

/** @param {KeyboardEvent} event */
export function onShortcut(event) {
  const {key, target} = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (target instanceof Element && target.closest("input, textarea, select, dialog")) return;
  if (key === "n") go(link("new"));
  else if (key === "j" || key === "k") move(key === "j" ? 1 : -1);
  else if (key === "m") visible("[data-key='m']")[0]?.focus();
  else if (key === "/") (visible("[data-key='/']")[0] ?? {focus: () => go(link("jobs"))}).focus();
  else return;
  event.preventDefault();
}
