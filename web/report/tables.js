// The tables of runs and of comparisons.
import {inBatches} from "../controls.js";
import {h, svg} from "../dom.js";
import {compact, dollars, duration, plural, stopwatch, whole} from "../format.js";
import {overview} from "./data.js";
import {colourOf, decimal, runName, section} from "./marks.js";

const BAR_WIDTH = 150, BAR_MARGIN = 5, PAIRS_AT_ONCE = 15;

/** @param {string[]} headings @param {HTMLElement} body */
function table(headings, body) {
  return h("div", {class: "card flush scrolls", tabindex: 0},
    h("table", "figures",
      h("thead", "", h("tr", "", headings.map((name) => h("th", {scope: "col"}, name)))), body));
}

/** @param {Child | Child[]} heading @param {(Child | Child[])[]} cells */
function row(heading, cells) {
  return h("tr", "", h("th", {scope: "row"}, heading), cells.map((cell) => h("td", "", cell)));
}

/**
 * Returns a function that draws an interval as text and as a bar. All bars share one scale, which
 * includes `least`.
 * @param {{interval: Interval}[]} all @param {number[]} least @param {boolean} signed
 */
function intervalDrawer(all, least, signed) {
  const ends = [...least, ...all.flatMap(({interval}) => interval ?? [])];
  const low = ends.reduce((a, b) => Math.min(a, b)), high = ends.reduce((a, b) => Math.max(a, b));
  const x = (/** @type {number} */ value) =>
    BAR_MARGIN + ((value - low) / (high - low)) * (BAR_WIDTH - 2 * BAR_MARGIN);
  /** @param {number | null} value @param {Interval} interval @param {string} style */
  return (value, interval, style) => {
    if (value === null || !interval) return "–";
    return h("div", `interval ${style}`,
      svg("svg", {width: BAR_WIDTH, height: 16, "aria-hidden": "true"},
        svg("path", {class: "track", d: `M${x(low)} 8H${x(high)}M${x(0)} 0V16`}),
        svg("path", {class: "span", d: `M${x(interval[0])} 8H${x(interval[1])}`}),
        svg("circle", {cx: x(value), cy: 8, r: 4})),
      h("span", "", interval.map((end) => decimal(end, signed)).join(" to ")));
  };
}

/** @param {RunSummary} run @param {number} count of the tasks that a figure covers */
function coverage(run, count) {
  return count > 0 && count < run.tasks &&
    h("small", "warn", `${whole(count)} of ${plural(run.tasks, "task")}`);
}

/** @param {RunSummary} run @param {number} k */
function passCell(run, k) {
  const rate = run.pass_at[k];
  if (rate == null) return "–";
  // Rounding must not claim that all passed, or none.
  const shown = rate > 0 && rate < 1 ? Math.min(Math.max(rate, 0.001), 0.999) : rate;
  return [`${(100 * shown).toFixed(1)}%`, k > 1 && coverage(run, run.pass_at_tasks[k])];
}

export function runsSection() {
  const {runs} = overview, draw = intervalDrawer(runs, [0, 1], false);
  const most = Math.max(1, ...runs.map(({samples}) => samples));
  const ks = [...new Set([1, ...[5, 10].filter((k) => k < most), most])];
  const rows = runs.map((run, index) => row(runName(index), [
    [h("b", "", decimal(run.mean_reward)), coverage(run, run.graded_tasks)],
    draw(run.mean_reward, run.interval, colourOf(index)),
    ...ks.map((k) => passCell(run, k)),
    [
      `${whole(run.graded_trials)} of ${whole(run.trials)}`,
      run.null_trials > 0 && h("small", "warn", `${whole(run.null_trials)} with no reward`)
    ],
    run.usd === null ? "unknown" : `${run.estimated ? "~" : ""}${dollars(run.usd)}`,
    compact(run.tokens.input + run.tokens.output),
    run.seconds < 60 ? duration(run.seconds) : stopwatch(run.seconds),
  ]));
  const headings = [
    "Run", "Reward", "95% interval", ...ks.map((k) => `pass@${k}`), "Graded", "Cost", "Tokens",
    "Time"
  ];
  return section("Runs",
    "The reward is the mean of the tasks’ means. Trials with no reward are not scored.",
    table(headings, h("tbody", "", rows)));
}

/** @param {Interval} interval @returns {[style: string, text: string]} */
function verdictOf(interval) {
  if (!interval) return ["muted", "–"];
  if (interval[0] > 0) return ["good", "better"];
  return interval[1] < 0 ? ["bad", "worse"] : ["muted", "unclear"];
}

export function comparisonsSection() {
  const {runs, comparisons} = overview, draw = intervalDrawer(comparisons, [-0.1, 0.1], true);
  if (!comparisons.length) return null;
  const named = (/** @type {string} */ name) => runName(runs.findIndex(({run}) => run === name));
  const [body, more] = inBatches(h("tbody"), comparisons, PAIRS_AT_ONCE, "pairs", (pair) => {
    const [style, verdict] = verdictOf(pair.interval);
    return row(
      h("div", "versus", named(pair.run), h("span", "muted", " against "), named(pair.baseline)), [
        h("b", style, verdict), decimal(pair.difference, true),
        draw(pair.difference, pair.interval, style),
        ...[pair.tasks, pair.wins, pair.losses, pair.ties].map((count) => whole(count))
      ]);
  });
  const headings =
    ["Pair", "Verdict", "Difference", "95% interval", "Tasks", "Wins", "Losses", "Ties"];
  return section("Comparisons",
    "Task by task, on those that both runs have graded. It is unclear if the interval includes 0.",
    table(headings, body), more);
}
