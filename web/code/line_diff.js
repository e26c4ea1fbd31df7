// Compares two texts by line, for edits and memories, which come without a patch.
import {plural} from "../format.js";

const CONTEXT = 3;
// If the comparison table would be larger, the differing lines are all shown as removed and added.
const MAX_CELLS = 4e6;

/**
 * Returns the lengths of the common prefix and the common suffix, which do not overlap.
 * @param {ArrayLike<string>} a @param {ArrayLike<string>} b
 */
export function commonEnds(a, b) {
  const max = Math.min(a.length, b.length);
  let head = 0, tail = 0;
  while (head < max && a[head] === b[head]) head++;
  while (head + tail < max && a[a.length - 1 - tail] === b[b.length - 1 - tail]) tail++;
  return [head, tail];
}

/**
 * The steps from `a` to `b` along a longest common subsequence.
 * @param {string[]} a @param {string[]} b
 */
function steps(a, b) {
  const width = b.length + 1, exact = a.length * b.length <= MAX_CELLS;
  const longest = new Uint16Array(exact ? (a.length + 1) * width : 0);
  for (let i = exact ? a.length - 1 : -1; i >= 0; i--) {
    for (let j = b.length - 1, at = i * width + j; j >= 0; j--, at--) {
      longest[at] = a[i] === b[j] ? longest[at + width + 1] + 1
                                  : Math.max(longest[at + width], longest[at + 1]);
    }
  }
  /** @type {DiffRow["kind"][]} */
  const kinds = [];
  for (let i = 0, j = 0; i < a.length || j < b.length;) {
    const at = i * width + j;
    const removes =
      i < a.length && (!exact || j === b.length || longest[at + width] >= longest[at + 1]);
    const edit = removes ? "del" : "add";
    const kind = exact && a[i] === b[j] ? "same" : edit;
    kinds.push(kind);
    if (kind !== "add") i++;
    if (kind !== "del") j++;
  }
  return kinds;
}

/** @param {DiffRow[]} rows */
function withoutFarContext(rows) {
  /** @type {DiffRow[]} */
  const kept = [];
  let skipped = 0;
  const noteSkipped = () => {
    if (skipped) kept.push({kind: "hunk", text: `${plural(skipped, "line")} unchanged`});
    skipped = 0;
  };
  rows.forEach((row, i) => {
    if (rows.slice(Math.max(0, i - CONTEXT), i + CONTEXT + 1).every((near) => near.kind === "same"))
      skipped++;
    else {
      noteSkipped();
      kept.push(row);
    }
  });
  noteSkipped();
  return kept;
}

/** @param {string} before @param {string} after @returns {DiffRow[]} */
export function compareTexts(before, after) {
  const [a, b] = [before, after].map((text) => (text ? text.replace(/\n$/, "").split("\n") : []));
  const [head, tail] = commonEnds(a, b);
  const middle = steps(a.slice(head, a.length - tail), b.slice(head, b.length - tail));
  let i = 0, j = 0;
  return withoutFarContext(
    [...Array(head).fill("same"), ...middle, ...Array(tail).fill("same")].map((kind) => ({
      kind,
      text: kind === "add" ? b[j] : a[i],
      old: kind === "add" ? undefined : ++i,
      new: kind === "del" ? undefined : ++j,
    })));
}
