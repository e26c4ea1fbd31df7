// A whole diff: its totals and controls, the tree, and the files.
import {ROWS_AT_ONCE} from "../code/diff_view.js";
import {button, inBatches} from "../controls.js";
import {fill, h} from "../dom.js";
import {plural} from "../format.js";
import {currentRoute, jobLink, remember} from "../router.js";
import {empty} from "../states.js";
import {batched} from "../waiting.js";
import {commentCard} from "./comment_card.js";
import {FileTree} from "./file_tree.js";
import {FileView, tally} from "./file_view.js";

const FILES_AT_ONCE = 100;
const MAX_EXPANDED_ROWS = 1500;
const SPLIT_KEY = "reins.split";
/** changes.css has the same width. */
const WIDE = matchMedia("(min-width: 901px)");

export class DiffBrowser {
  /** @type {Map<FileDiff, FileView>} the files that are drawn, in order */
  #views = new Map();
  /** @type {Map<FileDiff, boolean>} the files that the user has opened or closed */
  #toggled = new Map();
  /** @type {FileTree | null} */
  #tree = null;
  /** @type {FileDiff[]} those that pass the filter */
  #matching = [];
  #filter = h("input",
    {type: "search", placeholder: "Filter files", "aria-label": "Filter files", "data-key": "/"});
  #treeFold = h("details", {class: "tree-fold", open: WIDE.matches});
  #layouts = h("div", {class: "layouts", role: "group", "aria-label": "Layout"});
  #outdated = h("div", "stack");
  #list = h("div", "stack");

  /**
   * @param {Job} job @param {FileDiff[]} files @param {import("./review.js").Review} review
   * @param {boolean} mayComment @param {AbortSignal} signal
   */
  constructor(job, files, review, mayComment, signal) {
    this.job = job;
    this.files = files;
    this.review = review;
    this.mayComment = mayComment;
    this.#filter.addEventListener("input", () => this.#drawFiles());
    review.addEventListener("change", () => this.#tree?.showReview(), {signal});
    review.addEventListener("replace", () => this.#showComments(), {signal});
    addEventListener("scroll", batched(100, () => this.#markCurrent()), {signal, passive: true});
    WIDE.addEventListener("change", () => {
      this.#treeFold.open = WIDE.matches;
      if (localStorage.getItem(SPLIT_KEY)) this.#drawFiles();
    }, {signal});
  }

  /** @returns {Child[]} */
  draw() {
    const {files} = this;
    this.#showComments();
    if (!files.length)
      return [this.#outdated, empty("No files changed", "What the agent writes will show here.")];
    this.#drawLayouts();
    this.#drawFiles();
    const sum = (/** @type {"added" | "removed"} */ key) =>
      files.reduce((total, file) => total + file[key], 0);
    return [
      h("div", "row", h("b", "", `${plural(files.length, "file")} changed`),
        h("span", "grow", tally(sum("added"), sum("removed"))),
        this.mayComment && h("small", "hint", "Click or drag line numbers to comment"),
        this.#layouts),
      h("div", "browser", files.length > 1 && h("aside", "", this.#filter, this.#treeFold),
        h("div", "stack", this.#outdated, this.#list)),
    ];
  }

  /** Goes to the file that the address names. */
  showNamedFile() {
    const file = this.files.find(({path}) => path === currentRoute().query.get("file"));
    if (file) this.#show(file);
  }

  #drawLayouts() {
    const choices = ["Unified", "Split"].map((label) => button(label, () => {
      if (label === "Split") localStorage.setItem(SPLIT_KEY, "1");
      else localStorage.removeItem(SPLIT_KEY);
      press();
      this.#drawFiles();
    }));
    const press = () => choices.forEach((choice, i) => choice.setAttribute("aria-pressed",
                                          String(!i === !localStorage.getItem(SPLIT_KEY))));
    press();
    fill(this.#layouts, choices);
  }

  #drawFiles() {
    const wanted = this.#filter.value.toLowerCase();
    this.#matching = this.files.filter(({path}) => path.toLowerCase().includes(wanted));
    this.#drawList(0);
    this.#tree = new FileTree(
      this.#matching, this.review, (file) => this.#addressOf(file), (file) => this.#show(file));
    fill(this.#treeFold, h("summary", "", "Files"), this.#tree.element);
  }

  /** @param {number} from the index of the first file to draw */
  #drawList(from) {
    for (const [file, {element, options}] of this.#views)
      if (element.open !== options.open) this.#toggled.set(file, element.open);
    this.#views.clear();
    const files = this.#matching.slice(from);
    fill(this.#list,
      from > 0 &&
        button(`Show earlier (${plural(from, "file")} left)`,
          () => this.#drawList(from - FILES_AT_ONCE), "more"),
      files.length ? inBatches(h("div", "stack"), files, FILES_AT_ONCE, "files", this.#fileDrawer())
                   : empty("No file matches"));
  }

  /** Files start open until the page has enough lines. */
  #fileDrawer() {
    let budget = MAX_EXPANDED_ROWS;
    const split = WIDE.matches && !!localStorage.getItem(SPLIT_KEY);
    const commented = new Set(this.review.comments.map(({path}) => path));
    return (/** @type {FileDiff} */ file) => {
      const cost = Math.min(file.rows.length, ROWS_AT_ONCE);
      const fits = cost > 0 && cost <= budget && !file.notes.includes("deleted");
      const wanted = (fits || commented.has(file.path)) && !this.review.isViewed(file);
      const open = this.#toggled.get(file) ?? wanted;
      if (open) budget -= cost;
      const view = new FileView(file, this.review, {split, open, mayComment: this.mayComment});
      this.#views.set(file, view);
      return view.element;
    };
  }

  #showComments() {
    const outdated = this.review.comments.filter((comment) => comment.outdated);
    fill(this.#outdated, outdated.map((comment) => commentCard(this.review, comment, () => {})));
    for (const view of this.#views.values()) view.showComments();
  }

  /** @param {FileDiff} file */
  #addressOf(file) {
    return jobLink(this.job, {tab: "changes", file: file.path});
  }

  /** @param {FileDiff} file */
  #show(file) {
    this.#treeFold.open = WIDE.matches;
    const index = Math.max(this.#matching.indexOf(file), 0);
    if (!this.#views.has(file)) this.#drawList(index - index % FILES_AT_ONCE);
    const view = this.#views.get(file);
    view?.open();
    view?.element.scrollIntoView();
    view?.element.querySelector("summary")?.focus({preventScroll: true});
    this.#tree?.setCurrent(file);
    remember(this.#addressOf(file));
  }

  /** The current file is the one that was chosen, or else the first in view. */
  #markCurrent() {
    const top = this.#filter.getBoundingClientRect().top;
    const inView = [...this.#views.values()].filter(({element}) => {
      const box = element.getBoundingClientRect();
      return box.bottom > top && box.top < innerHeight;
    });
    const view = inView.find(({element}) => element.contains(document.activeElement)) ?? inView[0];
    if (view && WIDE.matches) this.#tree?.setCurrent(view.file);
  }
}
