// A button that opens a small panel. Escape, a click elsewhere or a choice closes it.
import {h} from "./dom.js";

/** @param {string} label @param {...(Child | Child[])} items */
export function menu(label, ...items) {
  const summary = h("summary", "button", label);
  const element = h("details", "menu", summary, h("div", "panel", ...items));
  const close = () => {
    element.open = false;
    summary.focus();
  };
  element.addEventListener("keydown", (event) => event.key === "Escape" && close());
  element.addEventListener(
    "click", (event) => event.target instanceof HTMLButtonElement && close(), true);
  return element;
}

/** @param {Event} event */
function closeOthers({target}) {
  for (const open of document.querySelectorAll(".menu[open]")) {
    if (!(target instanceof Node && open.contains(target))) open.removeAttribute("open");
  }
}

addEventListener("click", closeOthers);
addEventListener("focusin", closeOthers);
