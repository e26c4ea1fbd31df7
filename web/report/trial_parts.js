// The three tabs of a trial.
import {diffRows} from "../code/diff_view.js";
import {colourBlocks} from "../code/highlight.js";
import {parsePatch} from "../changes/patch.js";
import {badge, facts, fold, inBatches} from "../controls.js";
import {h} from "../dom.js";
import {duration, oneLine, plural} from "../format.js";
import {markdown} from "../markdown.js";
import {drawArguments, gist} from "../transcript/call_view.js";
import {foldedNote, message, note} from "../transcript/entries.js";

const STEPS_AT_ONCE = 200, FILES_AT_ONCE = 50, OPEN_FILES = 10;

/** @param {TrialStep} step */
function drawCalls({tool_calls = [], observation}) {
  return tool_calls.map(({tool_call_id, function_name, arguments: given}) => {
    const isObject = given && typeof given === "object" && !Array.isArray(given);
    const args = isObject ? /** @type {Record<string, unknown>} */ (given) : null;
    const raw = JSON.stringify(given) ?? "";
    const result = observation?.results.find((each) => each.source_call_id === tool_call_id);
    return fold("call", [h("b", "", function_name), h("code", "gist", oneLine(gist(args, raw)))],
      () => [...(args ? drawArguments(args) : [h("pre", "output", raw)]),
        result ? h("pre", {class: "output", tabindex: 0}, result.content)
               : h("p", "output muted", "No result.")]);
  });
}

/** @param {TrialStep} step */
function drawTurn(step) {
  const {turn, message: text, reasoning_content: reasoning} = step;
  return h("article", {class: "turn", "aria-label": `Turn ${turn}`},
    h("span", "number", String(turn)),
    h("div", "parts",
      reasoning && fold("plain note", ["Reasoning"], () => h("div", "said", markdown(reasoning))),
      text?.trim() && colourBlocks(h("div", "said", markdown(text))), drawCalls(step)));
}

/** @param {TrialStep} step @param {TrialStep[]} steps */
function drawStep(step, steps) {
  const text = step.message ?? "";
  if (step.omitted) return note("warn", `${plural(step.omitted, "step")} omitted.`);
  if (step.source === "agent") return drawTurn(step);
  if (step.source === "user")
    return message(
      steps.find(({source}) => source === "user") === step ? "Task" : "Message", {text});
  return foldedNote(
    "", step === steps[0] ? "System prompt" : oneLine(text.split("\n", 1)[0]), text);
}

/** @param {TrialDetails} details */
export function transcriptPart({steps, no_steps, status, reason}) {
  const shown = steps.filter(({source, message: text}) => source !== "system" || text);
  const entries = inBatches(h("div", "entries"), shown, STEPS_AT_ONCE, "steps", (step) => {
    const entry = drawStep(step, steps);
    entry.classList.toggle("undone", !!step.extra?.rewound);
    return entry;
  });
  return [no_steps && note("", no_steps), ...entries, note("ending", badge({status}), reason)];
}

/** @param {FileDiff} file @param {boolean} open */
function drawFile({path, notes, rows, added, removed}, open) {
  const isCut = rows.some(({kind, text}) => kind === "hunk" && text.endsWith(" bytes omitted"));
  const tally =
    h("span", "tally", h("span", "good", `+${added}`), " ", h("span", "bad", `−${removed}`));
  const summary = [
    h("code", "gist", path), ...notes.map((each) => h("span", "tag", each)),
    isCut ? h("span", "tag", "cut") : rows.length > 0 && tally
  ];
  const body = () => (rows.length ? diffRows(rows, true, path)
                                  : h("p", "output muted", "There are no lines to show."));
  return fold("file", summary, body, open);
}

/** @param {TrialDetails} details */
export function changesPart({patch, no_patch}) {
  if (!patch) return [note("", no_patch ?? "The job changed no file in the project.")];
  const more = /^\\ (\d+) more files omitted$/m.exec(patch);
  const files = parsePatch(patch.slice(0, more?.index));
  return [
    ...inBatches(h("div", "stack"), files, FILES_AT_ONCE, "files",
      (file) => drawFile(file, files.indexOf(file) < OPEN_FILES)),
    more && note("warn", `${plural(Number(more[1]), "more file")} omitted.`)
  ];
}

/** @param {TrialDetails} details */
export function graderPart({grade}) {
  if (!grade) return [note("", "This trial has not been graded.")];
  const {status, timed_out, seconds, error, rewards, output} = grade;
  return [
    facts(
      status !== undefined && `Exit status ${status}`, timed_out && "Timed out", duration(seconds)),
    error && note("warn", error), rewards && h("p", "", "Rewards: ", h("code", "", rewards)),
    output ? h("pre", "card", output) : note("", "The grader printed nothing.")
  ];
}
