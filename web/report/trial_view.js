// Shows the trial that the address names in a dialog, so that the page keeps its place behind it.
import {facts, tab} from "../controls.js";
import {fill, h} from "../dom.js";
import {compact, dollars, duration} from "../format.js";
import {currentRoute, go, remember} from "../router.js";
import {load} from "../states.js";
import {allRead, cells, overview, trials, unpack} from "./data.js";
import {chip, outcomeOf, runName, trialLink} from "./marks.js";
import {changesPart, graderPart, transcriptPart} from "./trial_parts.js";

const MAX_SIBLINGS = 60;
/** @type {Map<string, [label: string, draw: (details: TrialDetails) => Child[]]>} */
const TABS = new Map([
  ["transcript", ["Transcript", transcriptPart]],
  ["changes", ["Changes", changesPart]],
  ["grader", ["Grader", graderPart]],
]);

/** @param {string} text @param {Trial} trial */
function sizeNotice(text, {id}) {
  return h("p", "notice warn",
    h("span", "", `${text}, to keep the report small. The whole files are in the folder `,
      h("code", "", id), "."));
}

/** @param {Trial} trial @param {string} chosen */
async function content(trial, chosen) {
  await allRead;
  const text = await unpack(`trial-${trial.index}`);
  if (!text) return sizeNotice("This trial’s text is left out", trial);
  /** @type {TrialDetails} */
  const details = JSON.parse(text);
  return [
    details.is_cut && sizeNotice("Parts of this trial are cut", trial),
    ...(TABS.get(chosen)?.[1](details) ?? [])
  ];
}

/**
 * The same task's other trials, for comparing them.
 * @param {Trial} trial @param {string} chosen
 */
function siblings(trial, chosen) {
  const row = cells[trial.task], count = row.flat().length;
  if (count < 2 || count > MAX_SIBLINGS) return null;
  /** @param {Trial} other */
  const marked = (other) => {
    const mark = chip(other, chosen);
    if (other === trial) mark.ariaCurrent = "true";
    return mark;
  };
  return h("nav", {class: "row legend", "aria-label": "This task’s trials"},
    row.map((samples, run) => samples.length > 0 &&
        h("span", "row", runName(run), h("span", "chips", samples.map(marked)))));
}

/** @param {Trial} trial @param {string} chosen @param {() => void} close */
function heading(trial, chosen, close) {
  return h("header", "",
    h("div", "title", h("h2", "grow", overview.tasks[trial.task]),
      h("button", {type: "button", onclick: close}, "Close")),
    h("p", "", outcomeOf(trial)),
    facts(overview.runs[trial.run].run, `sample ${trial.sample}`,
      trial.usd === null ? "cost unknown" : dollars(trial.usd), `${compact(trial.tokens)} tokens`,
      duration(trial.seconds)),
    siblings(trial, chosen),
    h("nav", "tabs ruled",
      [...TABS].map(([name, [label]]) => tab(label, trialLink(trial, name), name === chosen))));
}

export function trialDialog() {
  const dialog = h("dialog", {class: "trial", "aria-label": "Trial"});
  const show = () => {
    const {section, name, query} = currentRoute(), asked = query.get("tab") ?? "";
    const trial = section === "trial" && trials.find(({id}) => id === name);
    if (!trial) return dialog.close();
    const chosen = TABS.has(asked) ? asked : "transcript";
    const body = h("div", {class: "stack body", tabindex: -1});
    fill(dialog, heading(trial, chosen, () => dialog.close()), body);
    if (!dialog.open) dialog.showModal();
    body.focus();
    load(body, () => content(trial, chosen));
  };
  dialog.addEventListener("click", ({target}) => target === dialog && dialog.close());
  // The event comes late, when another trial may be open already.
  dialog.addEventListener("close", () => dialog.open || remember("#/"));
  addEventListener("hashchange", show);
  queueMicrotask(go);
  return dialog;
}
