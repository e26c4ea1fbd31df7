// The plot of reward against cost. It is redrawn when its width changes.
import {stepFor} from "../chart.js";
import {select} from "../controls.js";
import {fill, h, svg} from "../dom.js";
import {compact, dollars} from "../format.js";
import {cells, gradedMean, overview, trials} from "./data.js";
import {brief, colourOf, decimal, runName, section} from "./marks.js";

const HEIGHT = 300, LEFT = 48, RIGHT = 28, TOP = 14, BOTTOM = 44;
const SHORT = new Intl.NumberFormat("en", {maximumSignificantDigits: 3});

/**
 * @typedef {"usd" | "tokens" | "seconds"} Measure
 * @typedef {{run: number, name: string, x: number, y: number, interval?: Interval}} Point
 * @typedef {(value: number) => number} Scale
 */

/** @type {Record<Measure, {name: string, format: (value: number) => string}>} */
const MEASURES = {
  usd: {
    name: "Cost",
    format: (usd) => (usd > 0 && usd < 0.1 ? `$${SHORT.format(usd)}` : dollars(usd))
  },
  tokens: {name: "Tokens", format: (count) => compact(count)},
  seconds: {name: "Time", format: (seconds) => `${SHORT.format(seconds)} s`},
};

/** @param {Measure} measure @returns {Point[]} */
function runPoints(measure) {
  return overview.runs.flatMap(({run: name, mean_reward: y, interval}, run) => {
    const x = gradedMean(trials.filter((trial) => trial.run === run), measure);
    return x === null || y === null ? [] : [{run, name, x, y, interval}];
  });
}

/** @param {Measure} measure @returns {Point[]} */
function taskPoints(measure) {
  return cells.flatMap((row, task) => row.flatMap((samples, run) => {
    const x = gradedMean(samples, measure), y = gradedMean(samples, "reward");
    return x === null || y === null ? [] : [{run, name: overview.tasks[task], x, y}];
  }));
}

/**
 * Returns round ticks that span 0 and all values, and a scale from them to pixels.
 * @param {number[]} values @param {number} from @param {number} to
 */
function axis(values, from, to) {
  const low = values.reduce((a, b) => Math.min(a, b), 0);
  const high = values.reduce((a, b) => Math.max(a, b), 0) || (low ? 0 : 1);
  const step = high - low === 1 ? 0.25 : stepFor(high - low);
  const first = Math.floor(low / step), count = Math.ceil(high / step) - first;
  const ticks = Array.from({length: count + 1}, (_, i) => (first + i) * step);
  /** @type {Scale} */
  const scale = (value) => from + ((value / step - first) / count) * (to - from);
  return {ticks, scale};
}

/** @param {Point} point @param {Scale} x @param {Scale} y @param {Measure} measure */
function drawPoint(point, x, y, measure) {
  const cx = x(point.x), cy = y(point.y), {interval} = point, style = colourOf(point.run);
  const title = svg("title", "",
    `${point.name}: reward ${decimal(point.y)} for ${MEASURES[measure].format(point.x)}`);
  if (interval === undefined) return svg("circle", {class: `dot ${style}`, cx, cy, r: 4}, title);
  return svg("g", `point ${style}`, title,
    interval && svg("path", {d: `M${cx - 4} ${y(interval[0])}h8m-4 0V${y(interval[1])}m-4 0h8`}),
    svg("circle", {cx, cy, r: 9}), svg("text", {x: cx, y: cy + 4}, String(point.run + 1)));
}

/** @param {Point[]} points @param {Measure} measure @param {number} width */
function draw(points, measure, width) {
  const floor = HEIGHT - BOTTOM, right = width - RIGHT, {name, format} = MEASURES[measure];
  const across = axis(points.map(({x}) => x), LEFT, right);
  const up = axis([1, ...points.flatMap(({y, interval}) => interval ?? y)], floor, TOP);
  const x = across.scale, y = up.scale;
  return svg("svg", {viewBox: `0 0 ${width} ${HEIGHT}`, height: HEIGHT},
    up.ticks.flatMap(
      (tick) => [svg("line", {x1: LEFT, x2: right, y1: y(tick), y2: y(tick)}),
        svg("text", {x: LEFT - 12, y: y(tick) + 4, "text-anchor": "end"},
          Math.abs(tick) < 1000 ? brief(Number(tick.toPrecision(4))) : compact(tick))]),
    across.ticks.flatMap(
      (tick) => [svg("line", {x1: x(tick), x2: x(tick), y1: TOP, y2: floor}),
        svg("text", {x: x(tick), y: floor + 22, "text-anchor": "middle"}, format(tick))]),
    svg("text", {x: (LEFT + right) / 2, y: HEIGHT - 3, "text-anchor": "middle"},
      `${name} per graded trial`),
    points.map((point) => drawPoint(point, x, y, measure)));
}

/** @param {Point[]} points */
function legend(points) {
  const drawn = new Set(points.map(({run}) => run));
  return overview.runs.map(
    ({graded_trials}, run) => h("span", "row", runName(run),
      !drawn.has(run) && h("small", "", graded_trials ? "cost unknown" : "no reward")));
}

export function plotSection() {
  const measures = /** @type {Measure[]} */ (Object.keys(MEASURES));
  const first = measures.find((each) => trials.some((trial) => trial[each])) ?? "usd";
  const measure = select("measure", measures.map((each) => [each, MEASURES[each].name]), first);
  const unit = select("unit", [["run", "For each run"], ["task", "For each task"]]);
  measure.ariaLabel = "The horizontal axis";
  unit.ariaLabel = "Points";
  const plot = h("div", {class: "chart plot", role: "img"}), names = h("div", "row legend");
  const show = () => {
    const chosen = /** @type {Measure} */ (measure.value);
    const points = unit.value === "run" ? runPoints(chosen) : taskPoints(chosen);
    plot.ariaLabel = `Reward against ${MEASURES[chosen].name.toLowerCase()}`;
    fill(plot, draw(points, chosen, plot.clientWidth));
    fill(names, legend(points));
  };
  new ResizeObserver(show).observe(plot);
  return section("Reward against cost", "Higher and further left is better.",
    h("div", "card stack", h("div", {class: "row", onchange: show}, measure, unit), plot, names));
}
