// Chooses the lines of one file to comment on: by a click on a number, a drag across numbers,
// or the arrow keys. With Shift, a click or an arrow key makes a range.
import {h} from "../dom.js";

const ARROWS = new Map([["ArrowUp", -1], ["ArrowDown", 1]]);

export class LinePicker {
  /** @type {Map<number, HTMLElement[]>} the drawn lines, by the index of their row */
  #lines = new Map();
  /** @type {WeakMap<EventTarget, number>} */
  #indexes = new WeakMap();
  /** @type {HTMLElement[]} */
  #marked = [];
  #start = -1;
  #end = -1;
  #isDragging = false;

  /** @param {HTMLElement} list @param {(from: number, to: number) => void} picked */
  constructor(list, picked) {
    this.picked = picked;
    list.addEventListener("mousedown", (event) => this.#onPress(event));
    list.addEventListener("mouseover", (event) => this.#isDragging && this.#extendTo(event));
    list.addEventListener("keydown", (event) => this.#onKey(event));
  }

  /** @param {HTMLElement} line @param {DiffRow} row @param {number} index */
  add(line, row, index) {
    const label = `Comment on ${row.new ? "line" : "removed line"} ${row.new ?? row.old}`;
    // Only the first is a stop for the Tab key.
    line.append(h("button",
      {type: "button", class: "pick", tabindex: this.#lines.size ? -1 : 0, "aria-label": label}));
    this.#indexes.set(line, index);
    this.#lines.set(index, [...(this.#lines.get(index) ?? []), line]);
  }

  /** @param {number} from @param {number} to */
  linesBetween(from, to) {
    const first = Math.min(from, to), count = Math.abs(to - from) + 1;
    return Array.from({length: count}, (_, i) => this.#lines.get(first + i) ?? []).flat();
  }

  /** @param {number} index */
  focus(index) {
    this.#lines.get(index)?.at(-1)?.querySelector("button")?.focus();
  }

  /** @param {Event} event @param {string} within */
  #indexOf({target}, within) {
    const line = target instanceof Element && target.closest(within)?.closest(".line");
    return line ? this.#indexes.get(line) : undefined;
  }

  /** @param {HTMLElement[]} lines */
  #mark(lines) {
    for (const line of this.#marked) line.classList.remove("picked");
    for (const line of lines) line.classList.add("picked");
    this.#marked = lines;
  }

  /** @param {number} index @param {boolean} keepsStart */
  #choose(index, keepsStart) {
    if (!keepsStart || this.#start < 0) this.#start = index;
    this.#end = index;
    this.#mark(this.linesBetween(this.#start, index));
  }

  /** @param {Event} event */
  #extendTo(event) {
    this.#choose(this.#indexOf(event, ".line") ?? this.#end, true);
  }

  #finish() {
    this.#isDragging = false;
    this.#mark([]);
    this.picked(Math.min(this.#start, this.#end), Math.max(this.#start, this.#end));
  }

  /** @param {MouseEvent} event a tap makes one too */
  #onPress(event) {
    const index = this.#indexOf(event, ".pick");
    if (index === undefined || event.button) return;
    event.preventDefault();
    this.#isDragging = true;
    this.#choose(index, event.shiftKey);
    addEventListener("mouseup", () => this.#finish(), {once: true});
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const index = this.#indexOf(event, ".pick"), step = ARROWS.get(event.key);
    if (index === undefined || !(step || event.key === "Enter" || event.key === " ")) return;
    event.preventDefault();
    if (!this.#marked.length || index !== this.#end) this.#choose(index, false);
    if (!step) return this.#finish();
    // A hunk's heading lies between two lines.
    const next = [index + step, index + 2 * step].find((near) => this.#lines.has(near)) ?? index;
    this.#choose(next, event.shiftKey);
    if (!event.shiftKey) this.#mark([]);
    this.focus(next);
  }
}
