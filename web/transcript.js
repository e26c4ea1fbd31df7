// A job's conversation. Every event is kept as an entry, but only the newest entries are drawn,
// and those in batches, so that the cost of a long job is that of a short one.
import {CallView} from "./call_view.js";
import {fill, h, refill} from "./dom.js";
import {entryOf, message, turnEntry} from "./entries.js";
import {whole} from "./format.js";
import {markdown} from "./markdown.js";
import {batched} from "./waiting.js";

const WINDOW = 150;
const NEAR_END_PX = 60;
/** @type {Record<string, string>} */
const STATUS_TEXTS = {
  running: "Working…",
  queued: "Waiting in the queue…"
};

/** @typedef {{draw: () => HTMLElement, node?: HTMLElement}} Entry */

function isAtEnd() {
  return document.documentElement.scrollHeight - scrollY - innerHeight < NEAR_END_PX;
}

export class Transcript {
  /** @type {Entry[]} */
  #entries = [];
  /** The entries from #first up to #last are drawn. */
  #first = 0;
  #last = 0;
  #window = WINDOW;
  /** @type {Map<string, CallView>} the calls that have no result yet */
  #open = new Map();
  /** @type {string[]} messages that the model has not been given yet */
  #steers = [];
  #turns = 0;
  #attempt = 0;
  #draft = "";
  #status = "";
  #following = true;
  #drawSoon = batched(30, () => this.#draw());
  #earlier = h("button", {class: "more", hidden: true, onclick: () => this.#showEarlier()});
  #list = h("div", "entries");
  #tail = h("div", "tail");
  jump = h("button", {class: "jump", hidden: true, onclick: () => this.#toEnd()}, "↓ Latest");
  element = h("section", {class: "transcript", "aria-label": "Transcript"}, this.#earlier,
    this.#list, this.#tail);

  /** @param {(turn: number) => void} fork @param {AbortSignal} signal */
  constructor(fork, signal) {
    this.fork = fork;
    this.signal = signal;
    let before = 0;
    // Keep following when the content grows. Stop only when the user scrolls up.
    addEventListener("scroll", () => {
      if (!this.element.hidden) this.#follow(isAtEnd() || (this.#following && scrollY >= before));
      before = scrollY;
    }, {signal, passive: true});
    this.#list.addEventListener(
      "click", () => requestAnimationFrame(() => this.#follow(isAtEnd())));
  }

  /** @param {JobEvent} event */
  add(event) {
    if (event.type === "start") this.#begin();
    else if (event.type === "reply") this.#addTurn(event.data, event.time);
    else if (event.type === "result") {
      this.#open.get(event.data.call)?.finish(event.data, event.time);
      this.#open.delete(event.data.call);
    } else if (event.type === "steer") this.#steers.push(event.data.text);
    else if (event.type === "message" && event.data.from === "person") this.#steers.shift();
    const draw = entryOf(event);
    if (draw) this.#entries.push({draw});
    this.#drawSoon();
  }

  /** @param {string | null} text more of the reply that is being written; null drops it */
  stream(text) {
    this.#draft = text === null ? "" : this.#draft + text;
    this.#drawSoon();
  }

  /** @param {string} status */
  setStatus(status) {
    this.#status = status;
    this.element.dataset.status = status;
    this.#drawSoon();
  }

  /** @param {boolean} visible */
  setVisible(visible) {
    this.element.hidden = !visible;
    this.#follow(true);
    this.#drawSoon();
  }

  /** Turns count from 1 in each attempt, and only the last attempt can be forked. */
  #begin() {
    this.#attempt++;
    this.#turns = 0;
    this.#steers = [];
    this.#open.clear();
    for (const stale of this.#list.querySelectorAll(".fork")) stale.remove();
  }

  /** @param {EventData["reply"]} reply @param {number} time */
  #addTurn(reply, time) {
    const number = ++this.#turns, attempt = this.#attempt;
    const parts = reply.parts.map((part) => {
      if (part.type !== "call") return part;
      const call = new CallView(part, time);
      this.#open.set(part.id, call);
      return call;
    });
    const fork = () => this.fork(number);
    this.#entries.push(
      {draw: () => turnEntry(number, time, parts, attempt === this.#attempt ? fork : null)});
    this.#draft = "";
  }

  /** @param {number} from @param {number} to */
  #nodes(from, to) {
    return this.#entries.slice(from, to).map((entry) => (entry.node ??= entry.draw()));
  }

  #draw() {
    if (this.signal.aborted || this.element.hidden) return;
    const count = this.#entries.length;
    // Old entries are not removed while the user has scrolled up.
    const first = this.#following ? Math.max(this.#first, count - this.#window) : this.#first;
    for (const entry of this.#entries.slice(this.#first, first)) {
      entry.node?.remove();
      entry.node = undefined;
    }
    this.#list.append(...this.#nodes(Math.max(first, this.#last), count));
    [this.#first, this.#last] = [first, count];
    this.#drawEnds();
    if (this.#following) this.#toEnd();
  }

  #drawEnds() {
    const doing =
      STATUS_TEXTS[this.#status] ?? (this.#entries.length ? "" : "Nothing is in the log yet.");
    this.#earlier.hidden = !this.#first;
    fill(this.#earlier, `Show earlier (${whole(this.#first)} left)`);
    refill(this.#tail,
      this.#draft && h("div", "turn draft", h("div", "said", markdown(this.#draft))),
      this.#steers.map((text) => message("Message, waiting for the next turn", text, "waiting")),
      doing && h("p", "doing", doing));
  }

  #showEarlier() {
    const anchor = this.#list.firstElementChild, top = anchor?.getBoundingClientRect().top ?? 0;
    const first = Math.max(0, this.#first - 2 * WINDOW);
    this.#list.prepend(...this.#nodes(first, this.#first));
    this.#window += this.#first - first;
    this.#first = first;
    this.#drawEnds();
    scrollBy(0, (anchor?.getBoundingClientRect().top ?? 0) - top);
    this.#follow(false);
  }

  /** @param {boolean} following */
  #follow(following) {
    this.#following = following;
    this.jump.hidden = following;
  }

  #toEnd() {
    this.#follow(true);
    scrollTo(0, document.documentElement.scrollHeight);
  }
}
