// Shows one tool call as a summary line that expands to its arguments and result.
import {serverTime} from "../api.js";
import {fold} from "../controls.js";
import {diffRows} from "../code/diff_view.js";
import {fill, h} from "../dom.js";
import {duration, oneLine, parseExactly, plural, stopwatch} from "../format.js";
import {picture} from "../images.js";
import {markdown} from "../markdown.js";
import {LiveOutput} from "./live_output.js";
import {compareTexts} from "../code/line_diff.js";

const SUMMARY_ARGUMENTS = ["command", "pattern", "file_path", "action", "question", "plan"];
// A path this short fits in the summary line, even on a phone, so it is not repeated below.
const MAX_SUMMARY_PATH = 24;
const MIN_CLOCK_S = 2;
const NEAR_END_PX = 30;
const STEP_MARKS = new Map([["done", "✓"], ["in_progress", "→"]]);
/** @type {Record<string, DiffRow["kind"]>} */
const PATCH_LINE_KINDS = {
  "+": "add",
  "-": "del",
  " ": "same"
};

/**
 * Returns null unless the text is a JSON object, since a model may send anything as arguments.
 * @param {string} text @returns {Record<string, unknown> | null}
 */
function parseArguments(text) {
  try {
    const value = parseExactly(text);
    return value && typeof value === "object" && !Array.isArray(value) ? value : null;
  } catch {
    return null;
  }
}

/** @param {Record<string, unknown> | null} args @param {string} raw */
export function gist(args, raw) {
  const key =
    SUMMARY_ARGUMENTS.map((name) => args?.[name]).find((value) => typeof value === "string");
  if (typeof key === "string" && args?.workdir) return `(in ${args.workdir}) ${key}`;
  if (typeof args?.action === "string" && args.id) return `${args.action} ${args.id}`;
  if (typeof key === "string") return key;
  if (Array.isArray(args?.items)) return plural(args?.items.length ?? 0, "step");
  const patched = String(args?.input).match(/(?<=^\*\*\* \w+ File: ).+/gm);
  return patched ? patched.join(", ") : raw;
}

/** @param {{text?: unknown, status?: unknown} | null} item */
function planStep(item) {
  const mark = STEP_MARKS.get(String(item?.status)) ?? "○";
  return h("li", "",
    h("span", {role: "img", "aria-label": String(item?.status ?? "pending")}, mark),
    String(item?.text ?? ""));
}

/** @param {string} line of apply_patch's input @returns {DiffRow} */
function patchRow(line) {
  const kind = PATCH_LINE_KINDS[line[0]] ?? "hunk";
  return {kind, text: kind === "hunk" ? line : line.slice(1)};
}

/** @param {Record<string, unknown> | null} edit @returns {DiffRow[]} */
function editRows(edit) {
  return compareTexts(`${edit?.old_string}\n`, `${edit?.new_string}\n`);
}

/** @param {(Record<string, unknown> | null)[]} edits @returns {DiffRow[]} */
function editListRows(edits) {
  return edits.flatMap((edit, index) => {
    const text = `Edit ${index + 1}${edit?.replace_all ? ", at every match" : ""}`;
    return [/** @type {DiffRow} */ ({kind: "hunk", text}), ...editRows(edit)];
  });
}

/** @param {Record<string, unknown>} args @returns {Child[]} */
export function drawArguments(args) {
  const {command, old_string, new_string, content, input, items, edits, plan} = args;
  const diff = (/** @type {DiffRow[]} */ rows) => diffRows(rows, false, String(args.file_path));
  /** @param {Child} main @param {...string} shown */
  const withRest = (main, ...shown) => {
    if (String(args.file_path).length <= MAX_SUMMARY_PATH) shown.push("file_path");
    const rest = Object.entries(args).filter(([name]) => !shown.includes(name));
    return [
      rest.length > 0 &&
        h("dl", "arguments",
          rest.map(([name, value]) => h("div", "", h("dt", "", name),
                     h("dd", "", typeof value === "string" ? value : JSON.stringify(value))))),
      main
    ];
  };
  if (typeof command === "string") return withRest(h("pre", "command", command), "command");
  if (Array.isArray(edits) && edits.length > 0) return withRest(diff(editListRows(edits)), "edits");
  if (typeof old_string === "string" && typeof new_string === "string")
    return withRest(diff(editRows(args)), "old_string", "new_string");
  if (typeof content === "string") return withRest(diff(compareTexts("", content)), "content");
  if (typeof input === "string")
    return withRest(diffRows(input.trimEnd().split("\n").map(patchRow), false), "input");
  if (Array.isArray(items)) return withRest(h("ul", "plan", items.map(planStep)), "items");
  if (typeof plan === "string") return withRest(h("div", "said output", markdown(plan)), "plan");
  return withRest(null);
}

/** @param {CallResult} result */
function drawResult({text, image: first}) {
  const images = [];
  for (let image = first; image; image = image.next)
    images.push(picture(image.type, image.data, "The image that the model was shown"));
  return [h("pre", {class: "output", tabindex: 0}, text), ...images];
}

export class CallView {
  /** @type {CallResult | null} */
  #result = null;
  #seconds = 0;
  /** @type {{outcome: HTMLElement, tail: HTMLElement, output: HTMLElement | null} | null} */
  #drawn = null;
  #clock = h("span", "clock muted");
  #livePre = h("pre", {class: "output", tabindex: 0});
  #shownLive = "";
  live = new LiveOutput();

  /** @param {Call} call @param {number} startTime */
  constructor(call, startTime) {
    this.call = call;
    this.startTime = startTime;
  }

  /** Commands run one after another. Other calls may have run beside those before them. */
  get isCommand() {
    return typeof parseArguments((this.call.normalized ?? this.call).arguments)?.command ===
      "string";
  }

  /** @param {CallResult} result @param {number} time */
  finish({text, error, status, image}, time) {
    this.#result = {text, error, status, image};
    this.#seconds = time - this.startTime;
    this.live = new LiveOutput();
    this.#shownLive = "";
    fill(this.#livePre);
    this.#showResult();
  }

  draw() {
    const {name, arguments: raw} = this.call.normalized ?? this.call;
    const args = parseArguments(raw);
    const drawn = {
      outcome: h("span"),
      tail: h("pre", "output latest", this.live.tail),
      output: /** @type {HTMLElement | null} */ (null)
    };
    this.#drawn = drawn;
    this.#showResult();
    const summary = [h("b", "", name), h("code", "gist", oneLine(gist(args, raw))), drawn.outcome];
    const details = fold("call", summary, () => {
      drawn.output = h("div", "result");
      this.#showResult();
      queueMicrotask(() => this.#livePre.scrollTo(0, this.#livePre.scrollHeight));
      return [...(args ? drawArguments(args) : [raw && h("pre", "output", raw)]), drawn.output];
    });
    return h("div", "call-box", details, drawn.tail);
  }

  /** @param {boolean} isRunning */
  showProgress(isRunning) {
    const seconds = serverTime() - this.startTime, pre = this.#livePre;
    fill(this.#clock, isRunning && seconds >= MIN_CLOCK_S && stopwatch(seconds));
    if (!this.#drawn || this.live.text === this.#shownLive) return;
    this.#shownLive = this.live.text;
    fill(this.#drawn.tail, this.live.tail);
    const isAtEnd = pre.scrollHeight - pre.scrollTop - pre.clientHeight < NEAR_END_PX;
    fill(pre, this.live.text);
    if (!pre.isConnected) this.#showResult();
    if (isAtEnd) pre.scrollTo(0, pre.scrollHeight);
  }

  #showResult() {
    if (!this.#drawn) return;
    const {outcome, tail, output} = this.#drawn, result = this.#result;
    if (!result) {
      outcome.className = "outcome pending";
      if (!outcome.firstChild)
        fill(outcome, this.#clock,
          h("span", {class: "spinner", role: "img", "aria-label": "no result yet"}));
      if (output)
        fill(output, this.#shownLive ? this.#livePre : h("p", "output muted", "No result yet."));
      return;
    }
    const problem = result.status ? `exit ${result.status}` : result.error && "failed";
    outcome.className = `outcome ${problem ? "bad" : "good"}`;
    fill(outcome, this.#seconds >= 1 && h("span", "muted", duration(this.#seconds)),
      problem || h("span", {role: "img", "aria-label": "succeeded"}, "✓"));
    fill(tail);
    if (output) fill(output, drawResult(result));
  }
}
