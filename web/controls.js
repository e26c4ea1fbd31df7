// The controls that several pages use.
import {fill, h} from "./dom.js";
import {ago, moment, whole} from "./format.js";
import {messageOf, toast} from "./states.js";

/**
 * Runs `work` unless the control is already busy. Unlike `disabled`, aria-busy keeps the focus.
 * @param {HTMLElement} control @param {() => unknown} work @param {(message: string) => void} report
 */
async function busy(control, work, report) {
  if (control.hasAttribute("aria-busy")) return;
  control.setAttribute("aria-busy", "true");
  try {
    await work();
  } catch (error) {
    report(messageOf(error));
  } finally {
    control.removeAttribute("aria-busy");
  }
}

/**
 * A button whose work may take time, or fail.
 * @param {string} label @param {() => unknown} work
 */
export function button(label, work, style = "") {
  const control = h("button", {type: "button", class: style || null}, label);
  control.addEventListener("click", () => busy(control, work, (text) => toast(text, true)));
  return control;
}

/** @param {string} label */
export function submit(label, style = "primary") {
  return h("button", {type: "submit", class: style}, label);
}

/**
 * A form that Ctrl+Enter also submits. It shows a failure above its last child.
 * @param {string} style @param {() => unknown} work @param {...(Child | Child[])} children
 */
export function form(style, work, ...children) {
  const problem = h("p", {class: "problem", role: "alert"});
  const element = h("form", style, ...children);
  element.insertBefore(problem, element.lastChild);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    fill(problem);
    busy(element, work, (text) => fill(problem, text));
  });
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    element.requestSubmit();
  });
  return element;
}

/** @param {string} label @param {HTMLElement} control @param {string} [hint] */
export function field(label, control, hint) {
  return h("label", "field", h("span", "", label), control, hint && h("small", "", hint));
}

/**
 * @param {string} name
 * @param {(string | string[])[]} options values, or [value, label]
 * @param {string | null} [chosen]
 */
export function select(name, options, chosen) {
  return h("select", {name}, options.map((option) => {
    const [value, label] = typeof option === "string" ? [option, option] : option;
    return h("option", {value, selected: value === chosen}, label);
  }));
}

/**
 * A `details` whose body is built when it is first opened.
 * @param {string} style @param {Child[]} summary @param {() => Child | Child[]} body
 */
export function fold(style, summary, body, open = false) {
  const inside = h("div", "inside", open && body());
  const element = h("details", {class: style, open}, h("summary", "", summary), inside);
  element.addEventListener(
    "toggle", () => element.open && !inside.firstChild && fill(inside, body()));
  return element;
}

/**
 * Draws a long list into `list`, `size` items at a time. Returns it with its "Show more" button,
 * and a function that draws it as far as an item.
 * @template T
 * @param {HTMLElement} list @param {T[]} items @param {number} size @param {string} nouns
 * @param {(item: T) => Node} draw
 */
export function batches(list, items, size, nouns, draw) {
  let shown = 0;
  const more = h("button", {type: "button", class: "more", onclick: () => reveal(shown)});
  /** @param {number} index */
  function reveal(index) {
    while (shown <= index) list.append(...items.slice(shown, (shown += size)).map(draw));
    more.hidden = shown >= items.length;
    fill(more, !more.hidden && `Show more (${whole(items.length - shown)} ${nouns} left)`);
  }
  reveal(0);
  return {elements: more.hidden ? [list] : [list, more], reveal};
}

/**
 * @template T
 * @param {HTMLElement} list @param {T[]} items @param {number} size @param {string} nouns
 * @param {(item: T) => Node} draw
 */
export function inBatches(list, items, size, nouns, draw) {
  return batches(list, items, size, nouns, draw).elements;
}

/** @param {string} label @param {string} href @param {boolean} current @param {number} [count] */
export function tab(label, href, current, count) {
  return h("a", {href, "aria-current": current && "page"}, label,
    !!count && h("span", "count", whole(count)));
}

/** @param {{status: string, needs?: string, needs_you?: boolean}} job */
export function badge({status, needs, needs_you}) {
  if (needs) {
    const label = needs_you ? "needs you" : "waiting";
    return h("span", {class: "badge", "data-status": label, title: `Needs: ${needs}`}, label);
  }
  return h("span", {class: "badge", "data-status": status}, status.replace("_", " "));
}

/** @param {number} time seconds since 1970 */
export function when(time) {
  return h("time", {datetime: new Date(time * 1000).toISOString(), title: moment(time)}, ago(time));
}

/**
 * Shows short pieces of metadata in a row, skipping empty ones.
 * @param {...Child} items
 */
export function facts(...items) {
  return h("div", "facts", items.map((item) => item && h("span", "", item)));
}

/**
 * Saves the blob as a browser download.
 * @param {string} name @param {Blob} blob
 */
export function saveAs(name, blob) {
  const href = URL.createObjectURL(new Blob([blob], {type: "application/octet-stream"}));
  h("a", {href, download: name}).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}
