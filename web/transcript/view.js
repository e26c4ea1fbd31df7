// A job's conversation. Every event is kept as an entry, but only the newest entries are drawn,
// and those in batches, so that the cost of a long job is that of a short one.
import {CallView} from "./call_view.js";
import {fill, h, refill} from "../dom.js";
import {entryOf, message, messageLabel, note, turnEntry} from "./entries.js";
import {SessionNotes} from "./session_notes.js";
import {whole} from "../format.js";
import {markdown} from "../markdown.js";
import {batched} from "../waiting.js";

const WINDOW = 150;
const NEAR_END_PX = 60;
const MAX_THINKING_LENGTH = 1200;
/** @type {Record<string, string>} */
const STATUS_TEXTS = {
  running: "Working…",
  queued: "Waiting in the queue…"
};

/** @typedef {{seq: number, draw: () => HTMLElement, node?: HTMLElement, undone?: boolean,
 * isPause?: boolean}} Entry */

function isAtEnd() {
  return document.documentElement.scrollHeight - scrollY - innerHeight < NEAR_END_PX;
}

function scrollState() {
  return {top: scrollY, height: document.documentElement.scrollHeight};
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
  /** @type {HTMLElement[]} messages that the model has not been given yet */
  #steers = [];
  #turns = 0;
  #attempt = 0;
  #text = "";
  #thinking = "";
  #draft = h("div", "turn draft");
  #doing = h("p", "doing");
  /** @type {{view: CallView, node: HTMLElement} | null} the check, while it runs */
  #check = null;
  /** The time of the last event after which a command or the check can start. */
  #lastStep = 0;
  #notes = new SessionNotes();
  #status = "";
  #following = true;
  #lastScroll = {top: 0, height: 0};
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
    addEventListener("scroll", () => this.#onScroll(), {signal, passive: true});
    this.#list.addEventListener(
      "click", () => requestAnimationFrame(() => this.#follow(isAtEnd())));
    const clock = setInterval(() => this.#status === "running" && this.#showProgress(), 1000);
    signal.addEventListener("abort", () => clearInterval(clock));
  }

  /** @param {JobEvent} event */
  add(event) {
    const {seq} = event, said = this.#notes.read(event), draw = entryOf(event);
    this.#apply(event);
    if (["reply", "result", "answer"].includes(event.type)) this.#noteStep(event.time);
    if (["reply", "check", "end"].includes(event.type)) this.#check = null;
    // A session's first message resumes a job that has done nothing yet.
    const isFirstResume = event.type === "resume" && !this.#entries.length;
    if (draw && !isFirstResume)
      this.#entries.push({seq, draw, isPause: ["end", "resume"].includes(event.type)});
    if (said) this.#entries.push({seq, draw: () => note("", said)});
    this.#drawSoon();
  }

  /** @param {string} name "text", "thinking" or "output" @param {LivePiece} piece */
  stream(name, piece) {
    if (name === "text") this.#text += piece.text;
    else if (name === "thinking") this.#thinking += piece.text;
    else if (piece.check) this.#runningCheck().live.add(piece);
    else this.#open.get(piece.call ?? "")?.live.add(piece);
    this.#drawSoon();
  }

  /** Drops the reply that is being written, since the request or the stream has broken off. */
  interrupt() {
    this.#text = "";
    this.#thinking = "";
    for (const call of [...this.#open.values(), this.#check?.view]) call?.live.expectBacklog();
    this.#drawSoon();
  }

  /** @param {string} status */
  setStatus(status) {
    this.#status = status;
    this.element.dataset.status = status;
    this.#drawSoon();
  }

  /** For when something below it has changed its height. */
  keepFollowing() {
    if (this.#following && !this.element.hidden) this.#toEnd();
  }

  /** @param {boolean} visible */
  setVisible(visible) {
    this.element.hidden = !visible;
    this.#follow(true);
    this.#drawSoon();
  }

  /** @param {JobEvent} event */
  #apply({type, data, seq, time}) {
    if (type === "start") this.#begin();
    else if (type === "reply") this.#addTurn(data, seq, time);
    else if (type === "result") {
      this.#open.get(data.call)?.finish(data, time);
      this.#open.delete(data.call);
    } else if (type === "steer")
      this.#steers.push(
        message(`${messageLabel(data)}, waiting for the next turn`, data, "waiting"));
    else if (type === "message" && data.from === "person") this.#steers.shift();
    else if (type === "answer" && data.kind) this.#dropPause();
    else if (type === "rewind") this.#rewind(data.before);
  }

  /** @param {number} time */
  #noteStep(time) {
    const [next] = this.#open.values();
    this.#lastStep = time;
    if (next?.isCommand) next.startTime = time;
  }

  #runningCheck() {
    if (!this.#check) {
      const view =
        new CallView({type: "call", id: "", name: "check", arguments: ""}, this.#lastStep);
      this.#check = {view, node: h("div", "turn running-check", h("div", "parts", view.draw()))};
    }
    return this.#check.view;
  }

  /** Once a question is answered, it is of no interest that the job parked for it. */
  #dropPause() {
    while (this.#entries.at(-1)?.isPause) this.#entries.pop()?.node?.remove();
    this.#last = Math.min(this.#last, this.#entries.length);
    this.#first = Math.min(this.#first, this.#last);
  }

  /** @param {number} before the seq of the first event that is undone, or 0 if it is not known */
  #rewind(before) {
    this.#steers = [];
    for (const entry of before ? this.#entries.filter(({seq}) => seq >= before) : []) {
      entry.undone = true;
      entry.node?.classList.add("undone");
    }
  }

  /** Turns count from 1 in each attempt, and only the last attempt can be forked. */
  #begin() {
    this.#attempt++;
    this.#turns = 0;
    this.#steers = [];
    this.#open.clear();
    for (const stale of this.#list.querySelectorAll(".fork")) stale.remove();
  }

  /** @param {EventData["reply"]} reply @param {number} seq @param {number} time */
  #addTurn(reply, seq, time) {
    const number = ++this.#turns, attempt = this.#attempt;
    const parts = reply.parts.map((part) => {
      if (part.type !== "call") return part;
      const call = new CallView(part, time);
      this.#open.set(part.id, call);
      return call;
    });
    const fork = () => this.fork(number);
    this.#entries.push(
      {seq, draw: () => turnEntry(number, time, parts, attempt === this.#attempt ? fork : null)});
    this.#text = "";
    this.#thinking = "";
  }

  /** @param {number} from @param {number} to */
  #nodes(from, to) {
    return this.#entries.slice(from, to).map((entry) => {
      entry.node ??= entry.draw();
      entry.node.classList.toggle("undone", !!entry.undone);
      return entry.node;
    });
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
    this.#showProgress();
    if (this.#following) this.#toEnd();
  }

  #drawEnds() {
    const doing =
      STATUS_TEXTS[this.#status] ?? (this.#entries.length ? "" : "Nothing is in the log yet.");
    this.#earlier.hidden = !this.#first;
    fill(this.#earlier, `Show earlier (${whole(this.#first)} left)`);
    refill(this.#doing, doing);
    const nodes = [
      this.#drawDraft(), this.#check?.node, ...this.#steers, doing && !this.#check && this.#doing
    ].filter(Boolean);
    const shown = this.#tail.children;
    // Adding the same nodes again would lose the focus and their scroll positions.
    if (nodes.length !== shown.length || nodes.some((node, i) => node !== shown[i]))
      fill(this.#tail, nodes);
  }

  #drawDraft() {
    const cut = this.#thinking.length > MAX_THINKING_LENGTH ? "…" : "";
    const thinking = cut + this.#thinking.slice(-MAX_THINKING_LENGTH);
    refill(this.#draft,
      h("div", "parts", thinking && h("div", "said thinking", markdown(thinking)),
        this.#text && h("div", "said", markdown(this.#text))));
    return (this.#text || thinking) && this.#draft;
  }

  /** Calls get their results in order, so the first without one is running. */
  #showProgress() {
    const [first] = this.#open.values();
    for (const call of [first, this.#check?.view]) call?.showProgress(this.#status === "running");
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

  /** Following stops only when the user scrolls up, and not when the page changes its height. */
  #onScroll() {
    const {top, height} = this.#lastScroll, now = scrollState();
    const wentUp = now.top < top && now.height === height;
    if (!this.element.hidden) this.#follow(isAtEnd() || (this.#following && !wentUp));
    this.#lastScroll = now;
  }

  /** @param {boolean} following */
  #follow(following) {
    this.#following = following;
    this.jump.hidden = following;
  }

  #toEnd() {
    this.#follow(true);
    scrollTo(0, document.documentElement.scrollHeight);
    this.#lastScroll = scrollState();
  }
}
