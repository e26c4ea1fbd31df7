// A bar chart in SVG. It is redrawn when its width changes, so that its text is not scaled.
import {fill, h, svg} from "./dom.js";

const HEIGHT = 240, LEFT = 56, TOP = 12, BOTTOM = 26, LABEL_WIDTH = 72;

/** @typedef {{label: string, value: number}} Bar */

/**
 * Returns a round distance between grid lines, such that four of them reach `max`.
 * @param {number} max
 */
export function stepFor(max) {
  const power = 10 ** Math.floor(Math.log10(max / 4));
  return power * ([1, 2, 5].find((factor) => power * factor * 4 >= max) ?? 10);
}

/** @param {Bar[]} bars @param {(value: number) => string} format @param {number} width */
function plot(bars, format, width) {
  const max = Math.max(...bars.map((bar) => bar.value), 0.004), step = stepFor(max);
  const lines = Math.ceil(max / step), floor = HEIGHT - BOTTOM;
  const y = (/** @type {number} */ value) => floor - (value / (lines * step)) * (floor - TOP);
  const slot = (width - LEFT) / bars.length, every = Math.ceil(LABEL_WIDTH / slot);
  const grid = Array.from({length: lines + 1},
    (_, i) => [svg("line", {x1: LEFT, x2: width, y1: y(i * step), y2: y(i * step)}),
      svg("text", {x: LEFT - 8, y: y(i * step) + 4, "text-anchor": "end"}, format(i * step)),
  ]);
  const columns = bars.map(({label, value}, i) => {
    const x = LEFT + i * slot, height = Math.max(floor - y(value), 2), back = bars.length - 1 - i;
    return svg("g", "", svg("title", "", `${label}: ${format(value)}`),
      svg("rect", {class: "slot", x, y: TOP, width: slot, height: floor - TOP}),
      value > 0 &&
        svg("rect",
          {class: "bar", x: x + slot * 0.15, y: floor - height, width: slot * 0.7, height, rx: 2}),
      back % every === 0 &&
        svg("text", {x: Math.min(x + slot / 2, width - 22), y: HEIGHT - 6, "text-anchor": "middle"},
          label));
  });
  return svg("svg", {viewBox: `0 0 ${width} ${HEIGHT}`, height: HEIGHT, "aria-hidden": "true"},
    grid.flat(), columns);
}

/** @param {string} description @param {Bar[]} bars @param {(value: number) => string} format */
export function barChart(description, bars, format) {
  const element = h("div", {class: "chart", role: "img", "aria-label": description});
  const observer = new ResizeObserver(() => {
    if (!element.isConnected) observer.disconnect();
    else if (element.clientWidth > LEFT) fill(element, plot(bars, format, element.clientWidth));
  });
  observer.observe(element);
  return element;
}
