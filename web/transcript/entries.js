// How each event looks in a transcript.
import {CallView} from "./call_view.js";
import {colourBlocks} from "../code/highlight.js";
import {badge, fold} from "../controls.js";
import {h} from "../dom.js";
import {moment, oneLine, plural} from "../format.js";
import {gallery} from "../images.js";
import {markdown, spans} from "../markdown.js";
import {jobLink, jobOfKey} from "../router.js";

/** @type {Record<string, string[]>} an approval and a denial, by the kind of what was asked */
const VERDICTS = {
  call: ["Approved", "Denied"],
  question: ["Answered", "Left to the agent"],
  plan: ["Plan accepted", "Changes requested"],
};

/** @type {Record<string, string>} */
const RUBRIC_RESULTS = {
  satisfied: "The rubric is met.",
  needs_revision: "The work needs revision.",
  max_iterations_reached: "The rubric is not met, and no iterations are left.",
  failed: "The work could not be graded.",
  interrupted: "Grading was interrupted.",
  postponed: "Grading is postponed.",
};

/**
 * @param {string} label
 * @param {{text: string, images?: MessageImage[], rubric?: Rubric}} content
 */
export function message(label, {text, images, rubric}, style = "") {
  return h("div", `message ${style}`, h("div", "label", label), h("div", "text", text),
    images && gallery(images), rubric && foldedNote("", "Rubric", rubric.text));
}

/** @param {{by?: string}} sent `by` is set if the sender is not the job's owner */
export function messageLabel({by}) {
  return by ? `Message from ${by}` : "Message";
}

/** @param {string} style @param {...Child} content */
export function note(style, ...content) {
  return h("p", `note ${style}`, content);
}

/** @param {string} style @param {string} title @param {string} text */
export function foldedNote(style, title, text) {
  return fold(`plain note ${style}`, spans(title), () => h("pre", "output card", text));
}

/** @param {Part | CallView} part */
function drawPart(part) {
  if (part instanceof CallView) return part.draw();
  if (part.type === "call" || !part.text?.trim()) return null;
  const {text} = part;
  if (part.type === "text") return colourBlocks(h("div", "said", markdown(text)));
  return fold("plain note", ["Reasoning"], () => h("div", "said", markdown(text)));
}

/**
 * @param {number} number
 * @param {number} time
 * @param {(Part | CallView)[]} parts
 * @param {(() => void) | null} fork
 */
export function turnEntry(number, time, parts, fork) {
  return h("article", {class: "turn", "aria-label": `Turn ${number}`},
    h("span", {class: "number", title: `Turn ${number}, ${moment(time)}`}, String(number)),
    h("div", "parts", parts.map(drawPart)),
    fork &&
      h("button", {class: "fork quiet", onclick: fork, "aria-label": `Fork after turn ${number}`},
        "Fork"));
}

/** @param {EventData["answer"]} answer */
function answerEntry({kind, approved, by, reason}) {
  const [yes, no] = VERDICTS[kind ?? "call"];
  const verdict = `${approved ? yes : no} by ${by ?? "the operator"}`;
  return kind && reason ? message(verdict, {text: reason}) : note("", `${verdict}.`);
}

/** @param {EventData["verdict"]} verdict */
function verdictEntry({result, explanation, iteration, job}) {
  return h("div", "message verdict",
    note(result === "satisfied" ? "good" : "bad",
      `Verdict ${iteration + 1}: ${RUBRIC_RESULTS[result] ?? result} `,
      job && h("a", {href: jobLink(jobOfKey(job))}, "See the grader's work")),
    h("div", "text", explanation));
}

/** @param {EventData["rewind"]} rewind */
function rewindEntry({text, by, files = [], conflicts = []}) {
  const names = (/** @type {string[]} */ paths) => oneLine(paths.join(", "), 500);
  return note("rewind", `Rewound${by ? ` by ${by}` : ""} to before “${text}”.`,
    files.length > 0 && ` Put back: ${names(files)}.`,
    conflicts.length > 0 && h("span", "warn", ` Could not be put back: ${names(conflicts)}.`));
}

/**
 * Returns a function that draws an event other than a reply, or null if the event is not shown.
 * @param {JobEvent} event @returns {(() => HTMLElement) | null}
 */
export function entryOf({type, data}) {
  switch (type) {
    case "start": {
      const {task: text, attempt = 1, images, rubric} = data;
      const label = attempt > 1 ? `Task, attempt ${attempt}` : "Task";
      return text ? () => message(label, {text, images, rubric}) : null;
    }
    case "base": {
      const lines = [...(data.warnings ?? [])];
      if (data.withheld?.length)
        lines.unshift(`Withheld as credentials: ${data.withheld.join(", ")}`);
      return lines.length ? () => note("warn", lines.join("\n")) : null;
    }
    case "message":
      if (data.plan_mode !== undefined) return null;
      return () => (data.from === "person" ? message(messageLabel(data), data)
                                           : note("", `The model was told: ${data.text}`));
    case "changes":
      return data.changes?.length
        ? () => note("", `${plural(data.changes?.length ?? 0, "file")} changed outside any call.`)
        : null;
    case "check":
      return () => foldedNote(
               data.passed ? "good" : "bad", oneLine(data.text.split("\n", 1)[0]), data.text);
    case "evaluation":
      return data.ongoing ? null : () => note("", "A grader judges the work by the rubric.");
    case "verdict":
      return () => verdictEntry(data);
    case "warning":
    case "overflow":
      return () => note("warn", data.text ?? "The provider refused the request as too long.");
    case "recovery":
      return data.text ? () => note("warn", data.text) : null;
    case "compact":
      return () => (data.summary ? foldedNote("", "Earlier turns were summarised.", data.summary)
                                 : note("", "The conversation was shortened."));
    case "model":
      return () => note("warn", `Moved to the fallback model ${data.model}.`);
    case "answer":
      return data.kind === "client_tool" ? null : () => answerEntry(data);
    case "rewind":
      return () => rewindEntry(data);
    case "next":
      return () => foldedNote("", `Handed over to the agent ${data.agent}.`, data.text);
    case "tried":
      return () => note("", "Kept the work of ",
               h("a", {href: jobLink(jobOfKey(data.kept))}, jobOfKey(data.kept).id),
               `. ${data.answer ?? ""}`);
    case "resume":
      return () => note("", "Resumed.");
    case "fork":
      return () => note("", "Forked from ",
               h("a", {href: jobLink(jobOfKey(data.from))}, jobOfKey(data.from).id),
               ` after turn ${data.turn}.`);
    case "end":
      if (data.awaits_task) return null;
      return () => note("ending", badge(data), data.reason);
    default:
      return null;
  }
}
