// How rewards, runs and trials are shown throughout the report.
import {h} from "../dom.js";
import {link} from "../router.js";
import {overview} from "./data.js";

const COLOURS = 8;

/** @param {number | null} value */
export function decimal(value, signed = false) {
  if (value === null) return "–";
  const size = Math.abs(value), plus = signed && value > 0 ? "+" : "";
  return (value < 0 ? "−" : plus) + (size < 1e6 ? size.toFixed(3) : size.toExponential(3));
}

/** @param {number} reward */
export function brief(reward) {
  const rounded = Number(reward.toPrecision(4));
  // A reward just under 1 is no pass, and must not look like one.
  return String(rounded === 1 ? reward : rounded).replace("-", "−");
}

/** @param {number} run */
export function colourOf(run) {
  return `run-${run % COLOURS}`;
}

/** @param {number} run */
export function runName(run) {
  return h("span", `run ${colourOf(run)}`, h("i", {"aria-hidden": "true"}, String(run + 1)),
    h("span", "", overview.runs[run].run));
}

/** @param {number | null} reward @returns {[style: string, sign: string]} */
export function markOf(reward) {
  if (reward === null) return ["null", "?"];
  if (reward === 1) return ["pass", "✓"];
  if (reward === 0) return ["fail", "✗"];
  if (reward > 1) return ["pass", brief(reward)];
  return [reward > 0 ? "partial" : "fail", brief(reward)];
}

/** @param {Trial} trial */
export function outcomeOf({reward, cause}) {
  const figure = reward === null ? "No reward" : `Reward ${brief(reward)}`;
  return cause === null ? figure : `${figure}: ${overview.causes[cause]}`;
}

/** @param {Trial} trial @param {string} [tab] */
export function trialLink(trial, tab) {
  return link(`trial/${encodeURIComponent(trial.id)}`, {tab});
}

/** @param {Trial} trial @param {string} [tab] */
export function chip(trial, tab) {
  const [style, sign] = markOf(trial.reward), title = `${trial.id}. ${outcomeOf(trial)}`;
  return h(
    "a", {class: `chip ${style}`, href: trialLink(trial, tab), title, "aria-label": title}, sign);
}

/** @param {string} title @param {string} explanation @param {...(Child | Child[])} content */
export function section(title, explanation, ...content) {
  return h("section", {class: "stack", "aria-label": title},
    h("header", "", h("h2", "", title), h("p", "muted", explanation)), ...content);
}
