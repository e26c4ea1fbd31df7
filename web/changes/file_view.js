// One file of a job's diff, unified or side by side, with the comments on its lines.
import {markChangedRanges, rowDrawer, ROWS_AT_ONCE} from "../code/diff_view.js";
import {batches} from "../controls.js";
import {fill, h} from "../dom.js";
import {whole} from "../format.js";
import {commentCard} from "./comment_card.js";
import {LinePicker} from "./line_picker.js";
import {findAnchor, newComment} from "./review.js";

/** @typedef {(number | undefined)[]} Band the rows that are drawn beside each other, by index */

/** @param {number} added @param {number} removed */
export function tally(added, removed) {
  return h("span", "tally", h("span", "good", `+${whole(added)}`), " ",
    h("span", "bad", `−${whole(removed)}`));
}

/** @param {DiffRow[]} rows */
function sideBySide(rows) {
  /** @type {Band[]} */
  const bands = [];
  let at = 0;
  /** @param {DiffRow["kind"]} kind */
  const take = (kind) => {
    const run = [];
    while (rows[at]?.kind === kind) run.push(at++);
    return run;
  };
  while (at < rows.length) {
    for (const index of take("hunk")) bands.push([index]);
    for (const index of take("same")) bands.push([index, index]);
    const left = take("del"), right = take("add");
    for (let i = 0; i < Math.max(left.length, right.length); i++) bands.push([left[i], right[i]]);
  }
  return bands;
}

/** @param {HTMLElement} list */
function selectOneSideAtATime(list) {
  list.addEventListener("mousedown", ({target}) => {
    const line = target instanceof Element ? target.closest(".pair > *") : null;
    list.dataset.side = line?.previousSibling ? "new" : "old";
  });
}

export class FileView {
  #inside = h("div", "inside");
  /** @type {Map<number, HTMLElement>} each drawn row's band, which its comments follow */
  #bands = new Map();
  /** @type {Map<LineComment, {card: HTMLElement, lines: HTMLElement[]}>} */
  #cards = new Map();
  /** @type {LinePicker | null} */
  #picker = null;
  /** @type {((row: number) => void) | null} draws the diff that far; null until it is opened */
  #reveal = null;

  /**
   * @param {FileDiff} file @param {import("./review.js").Review} review
   * @param {{split: boolean, open: boolean, mayComment: boolean}} options
   */
  constructor(file, review, options) {
    this.file = file;
    this.review = review;
    this.options = options;
    this.element = h("details", "file",
      h("summary", "", h("code", "gist", file.path),
        file.notes.map((note) => h("span", "tag", note)),
        file.rows.length > 0 && tally(file.added, file.removed), this.#viewedBox()),
      this.#inside);
    this.element.addEventListener("toggle", () => this.element.open && this.open());
    if (options.open) this.open();
  }

  open() {
    this.element.open = true;
    if (this.#inside.firstChild) return;
    const hasRows = this.file.rows.length > 0;
    fill(
      this.#inside, hasRows ? this.#diff() : h("p", "output muted", "There are no lines to show."));
    this.showComments();
  }

  /** Draws the review's comments again. */
  showComments() {
    if (!this.#reveal) return;
    for (const comment of this.#cards.keys()) this.#removeCard(comment);
    for (const comment of this.review.comments) {
      const row = comment.path === this.file.path ? findAnchor(comment, this.file.rows) : -1;
      if (row >= 0) this.#addCard(comment, row);
    }
  }

  #viewedBox() {
    const box = h("input", {type: "checkbox", checked: this.review.isViewed(this.file)});
    box.addEventListener("change", () => {
      this.review.setViewed(this.file, box.checked);
      this.element.open = !box.checked;
      this.element.scrollIntoView({block: "nearest"});
    });
    return h("label", "viewed", box, h("span", "", "Viewed"));
  }

  #diff() {
    const {rows, path, added, removed, notes} = this.file;
    // A file that is new or deleted has only one side.
    const hasOneSide = !(added && removed) && notes.some((note) => /^(new|deleted)/.test(note));
    const split = this.options.split && !hasOneSide;
    const list = h("div"), drawRow = rowDrawer(path);
    const bands = split ? sideBySide(rows) : rows.map((_, index) => [index]);
    markChangedRanges(rows);
    if (split) selectOneSideAtATime(list);
    if (this.options.mayComment)
      this.#picker = new LinePicker(list, (from, to) => this.#onPicked(from, to));
    const {elements, reveal} =
      batches(list, bands, ROWS_AT_ONCE, "lines", (band) => this.#drawBand(band, drawRow));
    this.#reveal = (row) => reveal(bands.findIndex((band) => band.includes(row)));
    return h("div", "diff numbered", elements);
  }

  /** @param {Band} band @param {(row: DiffRow) => HTMLElement} drawRow */
  #drawBand(band, drawRow) {
    const lines = band.map((index) => {
      if (index === undefined) return h("div", "absent");
      const row = this.file.rows[index], line = drawRow(row);
      if (row.kind !== "hunk") this.#picker?.add(line, row, index);
      return line;
    });
    const element = lines.length > 1 ? h("div", "pair", lines) : lines[0];
    for (const index of band)
      if (index !== undefined) this.#bands.set(index, element);
    return element;
  }

  /** @param {number} from @param {number} to */
  #onPicked(from, to) {
    for (const comment of this.#cards.keys())
      if (!comment.text.trim()) this.#removeCard(comment);
    this.#addCard(newComment(this.file, from, to), to);
  }

  /** @param {LineComment} comment @param {number} row */
  #addCard(comment, row) {
    this.#reveal?.(row);
    const card = commentCard(this.review, comment, () => {
      this.#removeCard(comment);
      this.#picker?.focus(row);
    });
    card.dataset.side = comment.anchor.removed ? "old" : "new";
    let before = /** @type {Element | undefined} */ (this.#bands.get(row));
    while (before?.nextElementSibling?.matches(".comment")) before = before.nextElementSibling;
    before?.after(card);
    const lines = this.#picker?.linesBetween(row - comment.span + 1, row) ?? [];
    for (const line of lines) line.classList.add("commented");
    this.#cards.set(comment, {card, lines});
  }

  /** @param {LineComment} comment */
  #removeCard(comment) {
    const lines = this.#cards.get(comment)?.lines ?? [];
    this.#cards.get(comment)?.card.remove();
    this.#cards.delete(comment);
    const others = new Set([...this.#cards.values()].flatMap((other) => other.lines));
    for (const line of lines) line.classList.toggle("commented", others.has(line));
  }
}
