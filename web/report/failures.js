// The trials that did not pass, grouped by cause.
import {fold, inBatches} from "../controls.js";
import {h} from "../dom.js";
import {whole} from "../format.js";
import {overview, trials} from "./data.js";
import {runName, section, trialLink} from "./marks.js";

const CAUSES_AT_ONCE = 12, TRIALS_AT_ONCE = 60;

/** @param {Trial[]} some @param {"cause" | "run"} key */
function groupBy(some, key) {
  /** @type {Map<number | null, Trial[]>} */
  const groups = new Map();
  for (const trial of some)
    if (!groups.get(trial[key])?.push(trial)) groups.set(trial[key], [trial]);
  return [...groups.values()];
}

/** @param {Trial} trial */
function taskLink(trial) {
  const sample = overview.runs[trial.run].samples > 1 ? ` #${trial.sample}` : "";
  return h("a", {href: trialLink(trial)}, overview.tasks[trial.task] + sample);
}

/** @param {Trial[]} group of one run */
function runPart(group) {
  return h("div", "stack output",
    h("div", "row", runName(group[0].run), h("span", "count", whole(group.length))),
    inBatches(h("div", "row links"), group, TRIALS_AT_ONCE, "trials", taskLink));
}

/** @param {Trial[]} group with one cause */
function causeFold(group) {
  const summary = [
    h("b", "", whole(group.length)), h("span", "gist", overview.causes[group[0].cause ?? 0]),
    group[0].reward === null && h("span", "tag", "no reward")
  ];
  return fold("file cause", summary, () => groupBy(group, "run").map(runPart));
}

export function failuresSection() {
  const groups = groupBy(trials.filter(({cause}) => cause !== null), "cause");
  groups.sort((a, b) => b.length - a.length);
  return section("Failures by cause",
    groups.length ? "The trials with a reward below 1, or with none." : "No trial failed.",
    inBatches(h("div", "parts"), groups, CAUSES_AT_ONCE, "causes", causeFold));
}
