// The tree of changed files beside a diff.
import {fold, inBatches} from "../controls.js";
import {fill, h} from "../dom.js";
import {plural} from "../format.js";

const ENTRIES_AT_ONCE = 500;
/** With more files than this, the folders start closed. */
const MAX_OPEN_FILES = 500;
const MARKS = {
  new: "+",
  deleted: "−",
  changed: "•"
};

/** @typedef {Map<string, Folder | FileDiff>} Folder the name of a folder ends with a slash */

/** @param {FileDiff[]} files */
function folderOf(files) {
  /** @type {Folder} */
  const root = new Map();
  for (const file of files) {
    const names = file.path.split(/(?<=\/)/);
    let folder = root;
    for (const name of names.slice(0, -1)) {
      if (!folder.has(name)) folder.set(name, new Map());
      folder = /** @type {Folder} */ (folder.get(name));
    }
    folder.set(names[names.length - 1], file);
  }
  return root;
}

/** @param {FileDiff} file */
function stateOf({notes}) {
  if (notes.includes("deleted")) return "deleted";
  return notes.some((note) => note.startsWith("new")) ? "new" : "changed";
}

export class FileTree {
  /** @type {Map<FileDiff, HTMLElement>} */
  #links = new Map();
  /** @type {HTMLElement | undefined} */
  #current;

  /**
   * @param {FileDiff[]} files @param {import("./review.js").Review} review
   * @param {(file: FileDiff) => string} addressOf @param {(file: FileDiff) => void} chosen
   */
  constructor(files, review, addressOf, chosen) {
    this.review = review;
    this.addressOf = addressOf;
    this.chosen = chosen;
    this.startsOpen = files.length <= MAX_OPEN_FILES;
    this.element =
      h("nav", {class: "tree", "aria-label": "Changed files"}, this.#entries(folderOf(files)));
  }

  /** Shows which files are viewed, and which have comments. */
  showReview() {
    const {comments} = this.review;
    for (const [file, link] of this.#links) this.#annotate(file, link, comments);
  }

  /** @param {FileDiff} file */
  setCurrent(file) {
    const link = this.#links.get(file), tree = this.element;
    if (link === this.#current) return;
    this.#current?.removeAttribute("aria-current");
    this.#current = link;
    if (!link) return;
    link.setAttribute("aria-current", "true");
    // scrollIntoView would move the page as well.
    const offset = link.getBoundingClientRect().top - tree.getBoundingClientRect().top;
    if (offset < 0 || offset > tree.clientHeight - link.offsetHeight)
      tree.scrollTop += offset - tree.clientHeight / 2;
  }

  /** @param {Folder} folder @returns {HTMLElement[]} */
  #entries(folder) {
    return inBatches(h("ul"), [...folder], ENTRIES_AT_ONCE, "files",
      ([name, entry]) =>
        h("li", "", entry instanceof Map ? this.#folder(name, entry) : this.#link(name, entry)));
  }

  /** @param {string} name @param {Folder} folder @returns {HTMLElement} */
  #folder(name, folder) {
    const [[innerName, inner]] = folder;
    if (folder.size === 1 && inner instanceof Map) return this.#folder(name + innerName, inner);
    const label = name.slice(0, -1);
    return fold("", [h("span", {class: "name", title: label}, label)], () => this.#entries(folder),
      this.startsOpen);
  }

  /** @param {string} name @param {FileDiff} file */
  #link(name, file) {
    const state = stateOf(file);
    const link = h("a", {href: this.addressOf(file), title: file.path},
      h("span", {class: "mark", "data-state": state, role: "img", "aria-label": state},
        MARKS[state]),
      h("span", "name", name), h("span", "remarks"));
    link.addEventListener("click", (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      this.chosen(file);
    });
    this.#links.set(file, link);
    this.#annotate(file, link, this.review.comments);
    return link;
  }

  /** @param {FileDiff} file @param {HTMLElement} link @param {LineComment[]} comments */
  #annotate(file, link, comments) {
    const count = comments.filter(({path}) => path === file.path).length;
    const viewed = this.review.isViewed(file);
    if (link.dataset.review === `${count} ${viewed}`) return;
    link.dataset.review = `${count} ${viewed}`;
    fill(/** @type {Element} */ (link.lastChild),
      count > 0 && h("span", {class: "count", title: plural(count, "comment")}, String(count)),
      viewed && h("span", {class: "good", role: "img", "aria-label": "viewed"}, "✓"));
  }
}
