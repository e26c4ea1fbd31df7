// Draws the rows of a diff in batches.
import {inBatches} from "./controls.js";
import {h} from "./dom.js";
import {plural} from "./format.js";
import {commonEnds} from "./line_diff.js";

export const ROWS_AT_ONCE = 500;
const MAX_LINE_LENGTH = 2000;
const ROW_TAGS = /** @type {const} */ ({add: "ins", del: "del", same: "span", hunk: "span"});

/**
 * Where as many lines were added as removed, pairs them up and records the range that differs.
 * @param {DiffRow[]} rows
 */
function markChangedRanges(rows) {
  for (let at = 0; at < rows.length;) {
    const from = at;
    while (rows[at]?.kind === "del") at++;
    const count = at - from;
    while (rows[at]?.kind === "add") at++;
    for (let i = from; at - from === 2 * count && i < from + count; i++) {
      const pair = [rows[i], rows[i + count]];
      const [head, tail] = commonEnds(pair[0].text, pair[1].text);
      if (head + tail <= pair[0].text.length / 3) continue;
      for (const row of pair) row.changed = [head, row.text.length - tail];
    }
    if (at === from) at++;
  }
}

/** @param {DiffRow} row @returns {Child[]} */
function lineOf({text, changed}) {
  if (text.length > MAX_LINE_LENGTH) {
    return [
      text.slice(0, MAX_LINE_LENGTH),
      h("i", "muted", ` … and ${plural(text.length - MAX_LINE_LENGTH, "character")}`)
    ];
  }
  // A mark between the halves of a surrogate pair would break the character.
  if (!changed || /[\ud800-\udbff]/.test(text)) return [text];
  return [text.slice(0, changed[0]), h("mark", "", text.slice(...changed)), text.slice(changed[1])];
}

/**
 * The numbers and signs come from the style sheet, so that copying takes only the code.
 * @param {DiffRow} row
 */
function drawRow(row) {
  const tag = ROW_TAGS[row.kind];
  return h("div", {class: `line ${row.kind}`, "data-old": row.old, "data-new": row.new},
    h(tag, "", lineOf(row)));
}

/** @param {DiffRow[]} rows */
export function diffRows(rows, numbered = true) {
  markChangedRanges(rows);
  return h("div", numbered ? "diff numbered" : "diff",
    inBatches(h("div"), rows, ROWS_AT_ONCE, "lines", drawRow));
}
