// Builds elements. A string is always a text node, so nothing here can parse markup,
// and its invisible characters are shown as escapes.

/**
 * @typedef {Record<string, string | number | boolean | null | undefined | EventListener>} Attributes
 */

/** Excludes carriage returns at line ends and emoji variation selectors, which hide nothing. */
const INVISIBLE =
  /(?![\n\t\ufe0e\ufe0f]|\r(?:\n|$))[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

/**
 * Shows control, direction and zero-width characters as escapes.
 * @param {string} text
 */
function visible(text) {
  return text.replace(INVISIBLE, (unseen) => `\\u{${unseen.codePointAt(0)?.toString(16)}}`);
}

/**
 * @template {Element} E
 * @param {E} element @param {Attributes | string} attributes @param {(Child | Child[])[]} children
 */
function populate(element, attributes, children) {
  const all = typeof attributes === "string" ? {class: attributes || null} : attributes;
  for (const [name, value] of Object.entries(all)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (name === "title" && value) element.setAttribute(name, visible(String(value)));
    else if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  return fill(element, ...children);
}

/**
 * Creates an HTML element. If `attributes` is a string, it is the class name.
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag @param {Attributes | string} attributes @param {...(Child | Child[])} children
 */
export function h(tag, attributes = "", ...children) {
  return populate(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} T
 * @param {T} tag @param {Attributes | string} attributes @param {...(Child | Child[])} children
 */
export function svg(tag, attributes, ...children) {
  return populate(
    document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Replaces an element's children.
 * @template {Element} E
 * @param {E} element @param {...(Child | Child[])} children
 */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat())
    if (child) element.append(typeof child === "string" ? visible(child) : child);
  return element;
}

/**
 * Like `fill`, for content that is redrawn often: it skips equal content and keeps the focus.
 * @param {HTMLElement} element @param {...(Child | Child[])} children
 */
export function refill(element, ...children) {
  const fresh = fill(/** @type {HTMLElement} */ (element.cloneNode()), ...children);
  if (fresh.isEqualNode(element)) return;
  const focused = element.contains(document.activeElement) ? document.activeElement : null;
  /** @param {Element} control */
  const identity = (control) => control.getAttribute("href") ?? control.textContent;
  fill(element, [...fresh.childNodes]);
  if (!focused) return;
  const controls = [...element.querySelectorAll("a"), ...element.querySelectorAll("button")];
  controls.find((control) => identity(control) === identity(focused))?.focus({preventScroll: true});
}

/** @param {string} title */
export function setTitle(title) {
  document.title = `${visible(title)} · reins`;
}
