// The terminal tab of a job. xterm.js is fetched when the first shell is opened.
import {jobRequest} from "../api.js";
import {button} from "../controls.js";
import {fill, h, refill} from "../dom.js";
import {isActive} from "../job_feed.js";
import {messageOf, toast} from "../states.js";
import {Shell} from "./connection.js";

const LIBRARY = "../lib/xterm.js";
const MAX_PASTE = 1024 * 1024;
/** The keys that a phone's keyboard lacks. */
const KEYS = {
  Esc: "\x1b",
  Tab: "\t",
  "Ctrl-C": "\x03",
  "↑": "\x1b[A",
  "↓": "\x1b[B",
  "←": "\x1b[D",
  "→": "\x1b[C"
};
/** Programs assume a dark background, so it is dark in both themes. terminal.css has it too. */
const THEME = {
  background: "#0f1114",
  foreground: "#e5e7ea",
  cursor: "#4fd1c0",
  red: "#ff7b72",
  green: "#3fb950",
  yellow: "#d29922",
  blue: "#58a6ff",
  magenta: "#bc8cff",
  cyan: "#39c5cf",
  brightBlack: "#7d8590",
};

/**
 * Returns false for the keys that the browser handles: copy and paste.
 * @param {KeyboardEvent} event @param {boolean} hasSelection
 */
function isForShell({key, ctrlKey}, hasSelection) {
  return !ctrlKey || !(key === "v" || (key === "c" && hasSelection));
}

export class TerminalView {
  #status = h("span", {class: "grow", role: "status"});
  #control = h("span");
  #screen = h("div");
  #keys =
    h("div", "row terminal-keys", Object.entries(KEYS).map(([label, text]) => button(label, () => {
      this.#shell?.type(text);
      this.#terminal?.focus();
    })));
  element = h("section", {class: "terminal-tab", "aria-label": "Terminal"},
    h("div", "row", this.#status, this.#control), h("div", "screen", this.#screen), this.#keys);
  /** @type {any} xterm.js's */
  #terminal = null;
  /** @type {Shell | null} */
  #shell = null;
  #fit = () => {};
  #wasStarted = false;
  /** A job that was not running when the shell opened cannot run until it ends. */
  #holdsJob = false;
  /** Says so on every tab, once the job has work to do. */
  notice = h("div", {role: "status"});

  /** @param {JobName} job @param {() => void} closed @param {AbortSignal} signal */
  constructor(job, closed, signal) {
    this.job = job;
    this.closed = closed;
    this.signal = signal;
    this.#screen.addEventListener("keydown", (event) => this.#leaveOnShiftTab(event), true);
    const observer = new ResizeObserver(() => this.#screen.offsetHeight && this.#fit());
    observer.observe(this.#screen);
    signal.addEventListener("abort", () => {
      observer.disconnect();
      this.#shell?.close("");
      this.#terminal?.dispose();
    });
    this.#showClosed(
      "A shell in the job's sandbox. What you change there becomes part of the job.");
  }

  /** @param {boolean} visible */
  setVisible(visible) {
    this.element.hidden = !visible;
    if (visible && this.#shell) this.#terminal.focus();
  }

  /** @param {Job} job */
  update(job) {
    refill(this.notice,
      !!this.#shell && this.#holdsJob && isActive(job) &&
        h("p", "notice warn", h("span", "grow", "The job waits until your shell has ended."),
          this.#endButton()));
  }

  /** A link alone opens no shell, since that is an action on the job. A click on the tab does. */
  startOnce() {
    if (!this.#wasStarted) this.#start();
  }

  async #start() {
    this.#wasStarted = true;
    this.#status.classList.remove("bad");
    fill(this.#status, h("span", "spinner"), " Starting the sandbox…");
    fill(this.#control);
    try {
      // A failed WebSocket does not say why, and this request does.
      const response = await jobRequest(this.job, "GET", "", {signal: this.signal});
      this.#holdsJob = !isActive(await response.json());
      this.#terminal ??= await this.#makeTerminal();
      if (!this.signal.aborted) this.#connect();
    } catch (error) {
      this.#showClosed(messageOf(error), true);
    }
  }

  async #makeTerminal() {
    const {Terminal, fit} = await import(LIBRARY);
    if (!Terminal) throw new Error("This server was built without xterm.js. Use `reins ssh`.");
    const {fontFamily} = getComputedStyle(this.#screen);
    const terminal = new Terminal({fontFamily, fontSize: 14, scrollback: 10000, theme: THEME});
    // It measures its font once, which it cannot do while it is hidden.
    while (!this.#screen.offsetHeight && !this.signal.aborted)
      await new Promise(requestAnimationFrame);
    terminal.open(this.#screen);
    terminal.attachCustomKeyEventHandler(
      (/** @type {KeyboardEvent} */ event) => isForShell(event, terminal.hasSelection()));
    terminal.on("data", (/** @type {string} */ text) => {
      if (text.length > MAX_PASTE) toast("Paste at most a million characters at a time.", true);
      else this.#shell?.type(text);
    });
    terminal.on("resize", () => this.#shell?.resize(terminal.rows, terminal.cols));
    this.#fit = () => fit(terminal);
    this.#fit();
    return terminal;
  }

  #connect() {
    let isConnected = false;
    this.#terminal.reset();
    this.#shell = new Shell(this.job, this.#terminal, {
      output: (text) => {
        if (!isConnected) fill(this.#status, "Your changes here become part of the job.");
        isConnected = true;
        this.#terminal.write(text);
      },
      closed: (why, failed) => {
        this.#shell = null;
        this.#showClosed(why, failed);
        this.closed();
      },
    });
    fill(this.#control, this.#endButton());
    this.#terminal.focus();
  }

  #endButton() {
    return button("End the shell", () => this.#shell?.close("The shell was ended."));
  }

  /** @param {KeyboardEvent} event */
  #leaveOnShiftTab(event) {
    if (event.key !== "Tab" || !event.shiftKey) return;
    event.preventDefault();
    event.stopPropagation();
    this.#control.querySelector("button")?.focus();
  }

  /** @param {string} why */
  #showClosed(why, failed = false) {
    this.#status.classList.toggle("bad", failed);
    fill(this.#status, why);
    fill(this.notice);
    fill(this.#control, button("Open a shell", () => this.#start(), "primary"));
  }
}
