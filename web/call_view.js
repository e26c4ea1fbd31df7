// One tool call: a line that unfolds into its arguments and its result.
import {fold} from "./controls.js";
import {diffRows} from "./diff_view.js";
import {fill, h} from "./dom.js";
import {duration, oneLine, parseExactly, plural} from "./format.js";
import {compareTexts} from "./line_diff.js";

const TELLING = ["command", "pattern", "file_path", "action"];
// A path this short is whole in the folded line, even on a phone, and need not be repeated.
const GIST_FITS = 24;
const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/**
 * A model may send anything as arguments.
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

/** @param {Record<string, unknown> | null} given @param {string} raw */
function gist(given, raw) {
  const telling = TELLING.map((name) => given?.[name]).find((value) => typeof value === "string");
  if (typeof telling === "string" && given?.workdir) return `(in ${given.workdir}) ${telling}`;
  if (typeof given?.action === "string" && given.id) return `${given.action} ${given.id}`;
  if (typeof telling === "string") return telling;
  if (Array.isArray(given?.items)) return plural(given?.items.length ?? 0, "step");
  const patched = String(given?.input).match(/(?<=^\*\*\* \w+ File: ).+/gm);
  return patched ? patched.join(", ") : raw;
}

/** @param {{text?: unknown, status?: unknown} | null} item */
function planStep(item) {
  const mark = item?.status === "done" ? "✓" : item?.status === "in_progress" ? "→" : "○";
  return h("li", "",
    h("span", {role: "img", "aria-label": String(item?.status ?? "pending")}, mark),
    String(item?.text ?? ""));
}

/** @param {string} line of apply_patch's input @returns {DiffRow} */
function patchRow(line) {
  const kind = line[0] === "+" ? "add"
    : line[0] === "-"          ? "del"
    : line[0] === " "          ? "same"
                               : "hunk";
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

/** @param {Record<string, unknown>} given @returns {Child[]} */
function drawArguments(given) {
  const {command, old_string, new_string, content, input, items, edits} = given;
  /** @param {Child} main @param {...string} shown */
  const withRest = (main, ...shown) => {
    if (String(given.file_path).length <= GIST_FITS) shown.push("file_path");
    const rest = Object.entries(given).filter(([name]) => !shown.includes(name));
    return [
      rest.length > 0 &&
        h("dl", "arguments",
          rest.map(([name, value]) => h("div", "", h("dt", "", name),
                     h("dd", "", typeof value === "string" ? value : JSON.stringify(value))))),
      main
    ];
  };
  if (typeof command === "string") return withRest(h("pre", "command", command), "command");
  if (Array.isArray(edits) && edits.length > 0)
    return withRest(diffRows(editListRows(edits), false), "edits");
  if (typeof old_string === "string" && typeof new_string === "string")
    return withRest(diffRows(editRows(given), false), "old_string", "new_string");
  if (typeof content === "string")
    return withRest(diffRows(compareTexts("", content), false), "content");
  if (typeof input === "string")
    return withRest(diffRows(input.trimEnd().split("\n").map(patchRow), false), "input");
  if (Array.isArray(items)) return withRest(h("ul", "plan", items.map(planStep)), "items");
  return withRest(null);
}

export class CallView {
  /** @type {CallResult | null} */
  #result = null;
  #seconds = 0;
  /** @type {{outcome: HTMLElement, output: HTMLElement | null} | null} */
  #drawn = null;

  /** @param {Call} call @param {number} began */
  constructor(call, began) {
    this.call = call;
    this.began = began;
  }

  /** @param {CallResult} result @param {number} time */
  finish({text, error, status, image}, time) {
    this.#result = {text, error, status, image};
    this.#seconds = time - this.began;
    this.#showResult();
  }

  draw() {
    const {name, arguments: raw} = this.call.normalized ?? this.call;
    const given = parseArguments(raw);
    const drawn = {outcome: h("span"), output: /** @type {HTMLElement | null} */ (null)};
    this.#drawn = drawn;
    this.#showResult();
    return fold("call",
      [h("b", "", name), h("code", "gist", oneLine(gist(given, raw))), drawn.outcome], () => {
        drawn.output = h("div", "result");
        this.#showResult();
        return [...(given ? drawArguments(given) : [h("pre", "output", raw)]), drawn.output];
      });
  }

  #showResult() {
    if (!this.#drawn) return;
    const {outcome, output} = this.#drawn, result = this.#result;
    if (!result) {
      outcome.className = "outcome pending";
      fill(outcome, h("span", {class: "spinner", role: "img", "aria-label": "no result yet"}));
      if (output) fill(output, h("p", "output muted", "No result yet."));
      return;
    }
    const problem = result.status ? `exit ${result.status}` : result.error && "failed";
    outcome.className = `outcome ${problem ? "bad" : "good"}`;
    fill(outcome, this.#seconds >= 1 && h("span", "muted", duration(this.#seconds)),
      problem || h("span", {role: "img", "aria-label": "succeeded"}, "✓"));
    if (!output) return;
    const images = [];
    for (let image = result.image; image; image = image.next) images.push(image);
    fill(output, h("pre", {class: "output", tabindex: 0}, result.text),
      ...images.map(image => IMAGE_TYPES.includes(image.type) && h("img", {
        src: `data:${image.type};base64,${image.data}`,
        alt: "The image that the model was shown"
      })));
  }
}
