// The table that the administration pages use. On a phone, each row becomes a card.
import {inBatches} from "../controls.js";
import {h} from "../dom.js";

const ROWS_AT_ONCE = 100;

/**
 * @template T
 * @param {string[]} headings the last one may be "", for a column of buttons
 * @param {T[]} items @param {string} nouns @param {(item: T) => (Child | Child[])[]} cellsOf
 */
export function table(headings, items, nouns, cellsOf) {
  /** @param {Child | Child[]} content @param {number} i */
  const cell = (content, i) => headings[i]
    ? h("td", {"data-heading": headings[i]}, h("div", "", content))
    : h("td", "", h("div", "row end", content));
  const body = h("tbody");
  const [, more] =
    inBatches(body, items, ROWS_AT_ONCE, nouns, (item) => h("tr", "", cellsOf(item).map(cell)));
  const head =
    headings.map((text) => h("th", {scope: "col"}, text || h("span", "unseen", "Actions")));
  return h("div", "card records", h("table", "", h("thead", "", h("tr", "", head)), body), more);
}

/** @param {string[]} names */
export function tags(names) {
  return names.length ? h("span", "tags", names.map((name) => h("span", "tag", name))) : "–";
}
