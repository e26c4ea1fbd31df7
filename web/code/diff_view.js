// Draws the rows of a diff in batches.
import {inBatches} from "../controls.js";
import {fill, h} from "../dom.js";
import {plural} from "../format.js";
import {coloured, languageOf, tokenize} from "./highlight.js";
import {commonEnds} from "./line_diff.js";

export const ROWS_AT_ONCE = 500;
const MAX_LINE_LENGTH = 2000;
const ROW_TAGS = /** @type {const} */ ({add: "ins", del: "del", same: "span", hunk: "span"});

/**
 * Like `commonEnds`, but neither end stops inside a word.
 * @param {string} a @param {string} b
 */
function commonWords(a, b) {
  /** @param {string} text @param {number} at */
  const splitsWord = (text, at) => at > 0 && /^[a-z\d]{2}$/i.test(text.slice(at - 1, at + 1));
  let [head, tail] = commonEnds(a, b);
  while (splitsWord(a, head) || splitsWord(b, head)) head--;
  while (splitsWord(a, a.length - tail) || splitsWord(b, b.length - tail)) tail--;
  return [head, tail];
}

/**
 * Where as many lines were added as removed, pairs them up and records the range that differs.
 * @param {DiffRow[]} rows
 */
export function markChangedRanges(rows) {
  for (let at = 0; at < rows.length;) {
    const from = at;
    while (rows[at]?.kind === "del") at++;
    const count = at - from;
    while (rows[at]?.kind === "add") at++;
    for (let i = from; at - from === 2 * count && i < from + count; i++) {
      const pair = [rows[i], rows[i + count]];
      const [head, tail] = commonWords(pair[0].text, pair[1].text);
      if (head + tail <= pair[0].text.length / 3) continue;
      for (const row of pair) row.changed = [head, row.text.length - tail];
    }
    if (at === from) at++;
  }
}

/** @param {DiffRow} row @returns {Child[]} */
function lineOf({text, changed, tokens}) {
  if (text.length > MAX_LINE_LENGTH) {
    return [
      text.slice(0, MAX_LINE_LENGTH),
      h("i", "muted", ` … and ${plural(text.length - MAX_LINE_LENGTH, "character")}`)
    ];
  }
  // A carriage return at the end of a piece would pass for a line's end, and not be shown.
  if (/\r(?!$)/.test(text)) return [text];
  // A mark between the halves of a surrogate pair would break the character.
  if (!changed || /[\ud800-\udbff]/.test(text)) return coloured(text, tokens);
  return [
    ...coloured(text, tokens, 0, changed[0]), h("mark", "", coloured(text, tokens, ...changed)),
    ...coloured(text, tokens, changed[1])
  ];
}

/**
 * Returns the old and the new side of each hunk, which are the longest pieces of real code.
 * @param {DiffRow[]} rows
 */
function sidesOf(rows) {
  /** @type {DiffRow[][]} */
  const hunks = [[]];
  for (const row of rows) {
    if (row.kind === "hunk") hunks.push([]);
    else if (row.text.length <= MAX_LINE_LENGTH) hunks[hunks.length - 1].push(row);
  }
  return hunks.flatMap(
    (hunk) => ["add", "del"].map((other) => hunk.filter((row) => row.kind !== other)));
}

/** @param {string} language @param {Map<DiffRow, HTMLElement[]>} drawn */
async function colourRows(language, drawn) {
  const sides = sidesOf([...drawn.keys()]);
  const answer =
    await tokenize(language, sides.map((side) => side.map((row) => row.text).join("\n")));
  if (!answer) return;
  sides.forEach((side, i) => side.forEach((row, line) => {
    row.tokens = answer[i][line];
  }));
  for (const [row, elements] of drawn)
    for (const element of row.tokens ? elements : []) fill(element, lineOf(row));
}

/**
 * Returns a function that draws a row. Rows that are drawn together are coloured together.
 * The numbers and signs come from the style sheet, so that copying takes only the code.
 * @param {string} [path] chooses the language
 */
export function rowDrawer(path) {
  /** @type {Map<DiffRow, HTMLElement[]>} */
  let plain = new Map();
  const colour = () => {
    if (path) colourRows(languageOf(path), plain);
    plain = new Map();
  };
  return (/** @type {DiffRow} */ row) => {
    const code = h(ROW_TAGS[row.kind], "", lineOf(row));
    if (path && !row.tokens) {
      if (!plain.size) queueMicrotask(colour);
      plain.set(row, [...(plain.get(row) ?? []), code]);
    }
    return h("div", {class: `line ${row.kind}`, "data-old": row.old, "data-new": row.new}, code);
  };
}

/** @param {DiffRow[]} rows @param {string} [path] */
export function diffRows(rows, numbered = true, path) {
  markChangedRanges(rows);
  return h("div", numbered ? "diff numbered" : "diff",
    inBatches(h("div"), rows, ROWS_AT_ONCE, "lines", rowDrawer(path)));
}
