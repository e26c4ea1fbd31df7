// Draws the rows of a diff, a portion at a time.
import {inPortions} from "./controls.js";
import {h} from "./dom.js";
import {plural} from "./format.js";
import {commonEnds} from "./line_diff.js";

export const ROWS_AT_ONCE = 500;
const LINE_MOST = 2000;

/**
 * Where as many lines were added as removed, notes what differs in each pair.
 * @param {DiffRow[]} rows
 */
function markTwins(rows) {
  for (let at = 0; at < rows.length;) {
    const from = at;
    while (rows[at]?.kind === "del") at++;
    const count = at - from;
    while (rows[at]?.kind === "add") at++;
    for (let i = from; at - from === 2 * count && i < from + count; i++) {
      const twins = [rows[i], rows[i + count]];
      const [head, tail] = commonEnds(twins[0].text, twins[1].text);
      if (head + tail <= twins[0].text.length / 3) continue;
      for (const row of twins) row.changed = [head, row.text.length - tail];
    }
    if (at === from) at++;
  }
}

/** @param {DiffRow} row @returns {Child[]} */
function lineOf({text, changed}) {
  if (text.length > LINE_MOST) {
    return [
      text.slice(0, LINE_MOST),
      h("i", "muted", ` … and ${plural(text.length - LINE_MOST, "character")}`)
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
  const tag = row.kind === "add" ? "ins" : row.kind === "del" ? "del" : "span";
  return h("div", {class: `line ${row.kind}`, "data-old": row.old, "data-new": row.new},
    h(tag, "", lineOf(row)));
}

/** @param {DiffRow[]} rows */
export function diffRows(rows, numbered = true) {
  markTwins(rows);
  return h("div", numbered ? "diff numbered" : "diff",
    inPortions(h("div"), rows, ROWS_AT_ONCE, "lines", drawRow));
}
