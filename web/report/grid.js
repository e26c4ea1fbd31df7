// The grid of tasks and runs, with one link for each trial.
import {inBatches, select} from "../controls.js";
import {fill, h} from "../dom.js";
import {plural, whole} from "../format.js";
import {cells, gradedMean, overview, trials} from "./data.js";
import {chip, markOf, runName, section} from "./marks.js";

const MAX_ROWS_AT_ONCE = 200, TRIALS_AT_ONCE = 1500;

/** @param {Trial[][]} row */
function runsDiffer(row) {
  const means = row.map((samples) => gradedMean(samples, "reward")?.toPrecision(12));
  return new Set(means.filter((mean) => mean !== undefined)).size > 1;
}

/** @param {Trial[][]} row */
function neverPassed(row) {
  const graded = row.flat().filter(({reward}) => reward !== null);
  return graded.length > 0 && graded.every(({cause}) => cause !== null);
}

/** @type {Record<string, [label: string, test: (row: Trial[][]) => boolean]>} */
const FILTERS = {
  all: ["All tasks", () => true],
  failed: ["With a failure", (row) => row.flat().some(({reward}) => reward !== null && reward < 1)],
  never: ["Never passed", neverPassed],
  differ: ["Runs differ", runsDiffer],
  null: ["With no reward", (row) => row.flat().some(({reward}) => reward === null)],
};

/** @param {number} task */
function drawRow(task) {
  return h("tr", "", h("th", {scope: "row"}, overview.tasks[task]),
    cells[task].map(
      (samples) => h("td", "", h("div", "chips", samples.map((each) => chip(each))))));
}

/** @param {number[]} tasks */
function drawGrid(tasks) {
  if (!tasks.length) return h("p", "card muted", "No task matches.");
  const fitting = Math.ceil((TRIALS_AT_ONCE * cells.length) / trials.length);
  const [body, more] =
    inBatches(h("tbody"), tasks, Math.min(fitting, MAX_ROWS_AT_ONCE), "tasks", drawRow);
  const head = h("tr", "", h("th", {scope: "col"}, "Task"),
    overview.runs.map((_, run) => h("th", {scope: "col"}, runName(run))));
  return [h("div", "card flush", h("table", "grid", h("thead", "", head), body)), more];
}

/** @param {number | null} reward @param {string} meaning */
function key(reward, meaning) {
  const [style, sign] = markOf(reward);
  return h("span", "row", h("span", `chip ${style}`, sign), meaning);
}

export function gridSection() {
  const search =
    h("input", {type: "search", placeholder: "Find a task", "aria-label": "Find a task"});
  const filter = select("filter", Object.entries(FILTERS).map(([name, [label]]) => [name, label]));
  filter.ariaLabel = "Which tasks";
  const count = h("span", {class: "grow", role: "status"}), place = h("div", "stack");
  const show = () => {
    const word = search.value.trim().toLowerCase(), [, test] = FILTERS[filter.value];
    const tasks = [...cells.keys()].filter(
      (task) => overview.tasks[task].toLowerCase().includes(word) && test(cells[task]));
    fill(count, `${whole(tasks.length)} of ${plural(cells.length, "task")}`);
    fill(place, drawGrid(tasks));
  };
  search.addEventListener("input", show);
  filter.addEventListener("change", show);
  show();
  return section("Tasks", "Each mark is a trial. Open it for its transcript, changes and grading.",
    h("div", "filters", search, filter),
    h("div", "row legend muted", count, key(1, "passed"), key(0, "failed"), key(null, "no reward")),
    place);
}
