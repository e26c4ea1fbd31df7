// The unsent comments on a job's diff, and the files that are marked as viewed. They are kept in
// local storage at each keystroke. Each comment has its own key, so tabs do not overwrite each other.
import {PREFIX} from "../drafts.js";
import {toast} from "../states.js";

const MAX_QUOTED_LINES = 100;
const MAX_QUOTED_LENGTH = 500;
const SIGNS = {
  add: "+",
  del: "-",
  same: " ",
  hunk: ""
};

/** @param {DiffRow} row */
function numberOf(row) {
  return row.new ?? row.old ?? 0;
}

/** @param {DiffRow} [row] */
function shortText(row) {
  return row?.text.slice(0, MAX_QUOTED_LENGTH) ?? "";
}

/** @param {DiffRow[]} rows */
function quoteOf(rows) {
  const lines = rows.slice(0, MAX_QUOTED_LINES).map((row) => {
    const cut = row.text.length > MAX_QUOTED_LENGTH ? "…" : "";
    // The server takes neither half a character nor a NUL.
    return SIGNS[row.kind] + shortText(row).replace(/\p{Cs}|\0|\r$/gu, "") + cut;
  });
  const left = rows.length - lines.length;
  return left ? [...lines, `… and ${left} more`] : lines;
}

/**
 * Returns an empty comment on the rows from `from` to `to`, both included.
 * @param {FileDiff} file @param {number} from @param {number} to @returns {LineComment}
 */
export function newComment({path, rows}, from, to) {
  const chosen = rows.slice(from, to + 1), kept = chosen.filter((row) => row.new);
  const numbered = kept.length ? kept : chosen;
  return {
    id: crypto.randomUUID(),
    path,
    text: "",
    quote: quoteOf(chosen),
    first: numberOf(numbered[0]),
    last: numberOf(numbered[numbered.length - 1]),
    removed: !kept.length,
    span: chosen.length,
    anchor: {
      text: shortText(rows[to]),
      line: numberOf(rows[to]),
      removed: rows[to].kind === "del",
      before: shortText(rows[to - 1])
    },
  };
}

/**
 * Returns the index of the row that a comment belongs under, or -1. Its line may have moved.
 * @param {LineComment} comment @param {DiffRow[]} rows
 */
export function findAnchor({anchor}, rows) {
  const alike = [...rows.keys()].filter((i) => rows[i].kind !== "hunk" &&
      (rows[i].kind === "del") === anchor.removed && shortText(rows[i]) === anchor.text);
  const distance = (/** @type {number} */ i) => Math.abs(numberOf(rows[i]) - anchor.line);
  const nearestFirst = alike.sort((a, b) => distance(a) - distance(b));
  const withNeighbour = nearestFirst.find((i) => shortText(rows[i - 1]) === anchor.before);
  if (withNeighbour !== undefined) return withNeighbour;
  // A lone brace elsewhere is another line.
  const isDistinct = alike.length === 1 && /\w{3}/.test(anchor.text);
  return isDistinct || (alike.length && !distance(nearestFirst[0])) ? nearestFirst[0] : -1;
}

/** @param {LineComment} comment */
export function placeOf({path, first, last}) {
  return `${path}:${first}${last === first ? "" : `-${last}`}`;
}

/** @param {string} summary @param {LineComment[]} comments */
export function reviewMessage(summary, comments) {
  const parts = comments.map((comment) => {
    const notes = [
      comment.removed && " (removed; numbered as in the old file)",
      comment.outdated && " (this code has changed since)"
    ];
    const head = placeOf(comment) + notes.filter(Boolean).join("");
    return [head, ...comment.quote.map((line) => `> ${line}`), comment.text.trim()].join("\n");
  });
  return [summary.trim(), "Review comments on your changes:", ...parts].filter(Boolean).join(
    "\n\n");
}

/** @param {FileDiff} file */
function fingerprint(file) {
  if (file.fingerprint) return file.fingerprint;
  let hash = 0;
  for (const text of [...file.notes, ...file.rows.map((row) => row.kind + row.text)])
    for (let i = 0; i < text.length; i++) hash = (Math.imul(hash, 31) + text.charCodeAt(i)) | 0;
  file.fingerprint = String(hash);
  return file.fingerprint;
}

/** Fires "change" when a comment is saved or dropped, and "replace" when the cards are stale. */
export class Review extends EventTarget {
  /** @type {Map<string, LineComment>} */
  #comments = new Map();

  /** @param {Me} me @param {Job} job @param {AbortSignal} signal */
  constructor(me, job, signal) {
    super();
    this.name = `review ${me.user} ${job.owner} ${job.id} ${job.created}`;
    this.prefix = `${PREFIX}${this.name} comment `;
    for (const key of Object.keys(localStorage)) this.#load(key);
    addEventListener("storage", ({key}) => key && this.#load(key) && this.#replaced(), {signal});
  }

  /** In the order of the diff. */
  get comments() {
    return [...this.#comments.values()].sort(
      (a, b) => a.path.localeCompare(b.path) || a.first - b.first);
  }

  /** @param {LineComment} comment dropped if it has no text */
  save(comment) {
    const isEmpty = !comment.text.trim();
    if (isEmpty) this.#comments.delete(comment.id);
    else this.#comments.set(comment.id, comment);
    this.#store(this.prefix + comment.id, isEmpty ? null : JSON.stringify(comment));
    this.dispatchEvent(new Event("change"));
  }

  /** @param {LineComment[]} comments each is kept if it was edited since */
  drop(comments) {
    for (const {id, text} of comments) {
      if (this.#comments.get(id)?.text !== text) continue;
      this.#comments.delete(id);
      this.#store(this.prefix + id, null);
    }
    this.#replaced();
  }

  /** @param {FileDiff[]} files the diff as it is now */
  relocate(files) {
    for (const comment of this.comments) {
      const rows = files.find(({path}) => path === comment.path)?.rows ?? [];
      const row = rows[findAnchor(comment, rows)];
      const shift = row ? numberOf(row) - comment.anchor.line : 0;
      if (!shift && !row === !!comment.outdated) continue;
      comment.outdated = !row;
      comment.anchor.line += shift;
      comment.first += shift;
      comment.last += shift;
      this.save(comment);
    }
  }

  /** @param {FileDiff} file counts as viewed only until it changes again */
  isViewed(file) {
    const seen = localStorage.getItem(this.#viewedKey(file));
    return seen !== null && seen === fingerprint(file);
  }

  /** @param {FileDiff} file @param {boolean} viewed */
  setViewed(file, viewed) {
    this.#store(this.#viewedKey(file), viewed ? fingerprint(file) : null);
    this.dispatchEvent(new Event("change"));
  }

  /** @param {FileDiff} file */
  #viewedKey(file) {
    return `${PREFIX}${this.name} viewed ${file.path}`;
  }

  /** @param {string} key @returns {boolean} whether it is the key of one of these comments */
  #load(key) {
    if (!key.startsWith(this.prefix)) return false;
    const id = key.slice(this.prefix.length), text = localStorage.getItem(key);
    if (text) this.#comments.set(id, JSON.parse(text));
    else this.#comments.delete(id);
    return true;
  }

  /** @param {string} key @param {string | null} value */
  #store(key, value) {
    try {
      if (value === null) localStorage.removeItem(key);
      else localStorage.setItem(key, value);
    } catch {
      toast("The browser's storage is full, so a reload would lose this.", true);
    }
  }

  #replaced() {
    this.dispatchEvent(new Event("replace"));
    this.dispatchEvent(new Event("change"));
  }
}
