// Spending by day, and the month's budget. Days are in UTC, as the server counts them.
import {get} from "./api.js";
import {barChart} from "./chart.js";
import {select} from "./controls.js";
import {fill, h, setTitle} from "./dom.js";
import {compact, dollars, whole} from "./format.js";
import {link, remember} from "./router.js";
import {empty, load} from "./states.js";

const DAY_MS = 86400000;
const SHORT = new Intl.DateTimeFormat("en", {month: "short", day: "numeric", timeZone: "UTC"});

/** @param {string} label @param {string} figure @param {...Child} more */
function tile(label, figure, ...more) {
  return h("div", "card tile", h("h2", "", label), h("div", "figure", figure), more);
}

/** @param {Me["budget"]} budget */
function budgetTile({usd, spent}) {
  if (usd === null)
    return tile("Your month", dollars(spent), h("p", "muted", "You have no monthly budget."));
  const rest = spent < usd ? `${dollars(usd - spent)} left of ${dollars(usd)}`
                           : `Your budget of ${dollars(usd)} is used up.`;
  return tile("Your month", dollars(spent), h("progress", {
    max: usd || 1,
    value: usd ? spent : 1,
    class: spent >= usd * 0.9 ? "bad" : null,
    "aria-label": "Budget used"
  }),
    h("p", spent < usd ? "muted" : "bad", rest));
}

/**
 * Charts the cost per day, or the tokens per day if no model has a price.
 * @param {Day[]} days @param {number} span
 */
function chartOf(days, span) {
  const priced = days.some((day) => day.usd > 0),
        title = priced ? "Cost per day" : "Tokens per day";
  const values = new Map(days.map((day) => [day.day, priced ? day.usd : day.input + day.output]));
  const last = Math.max(Date.now(), ...days.map((day) => Date.parse(day.day)));
  const bars = Array.from({length: span}, (_, i) => {
    const date = new Date(last - (span - 1 - i) * DAY_MS);
    return {label: SHORT.format(date), value: values.get(date.toISOString().slice(0, 10)) ?? 0};
  });
  return h("section", "card stack", h("h2", "", title),
    barChart(`${title}. The table below has the figures.`, bars, priced ? dollars : compact));
}

/** @param {Day[]} days */
function tableOf(days) {
  const newestFirst = [...days].sort((a, b) => b.day.localeCompare(a.day));
  return h("div", "card flush scrolls",
    h("table", "figures", h("caption", "unseen", "Spending on each day that had any"),
      h("thead", "", h("tr", "", ["Day (UTC)", "Cost", "Tokens in",
        "Tokens out"].map((name) => h("th", {scope: "col"}, name)))),
      h("tbody", "", newestFirst.map((day) => h("tr", "", h("th", {scope: "row"}, day.day), [
        dollars(day.usd), whole(day.input), whole(day.output)
      ].map((cell) => h("td", "", cell)))))));
}

/** @param {number} span @param {string} all @param {AbortSignal} signal */
async function report(span, all, signal) {
  /** @type {[Me, {days: Day[]}]} */
  const [me, {days}] =
    await Promise.all([get("me", {signal}), get("usage", {query: {days: span, all}, signal})]);
  const sum = (/** @type {"usd" | "input" | "output"} */ key) =>
    days.reduce((total, day) => total + day[key], 0);
  return [
    h("div", "columns", budgetTile(me.budget),
      tile(`${all ? "Everyone's" : "Your"} last ${span} days`, dollars(sum("usd")),
        h("p", "muted", `${dollars(sum("usd") / span)} a day`)),
      tile("Tokens", compact(sum("input") + sum("output")),
        h("p", "muted", `${compact(sum("input"))} in, ${compact(sum("output"))} out`))),
    ...(days.length ? [chartOf(days, span), tableOf(days)]
                    : [empty(`Nothing was spent in the last ${span} days`)]),
  ];
}

/** @param {Page} page */
export function costPage({root, query, me, signal}) {
  const span =
    select("days", [["30", "30 days"], ["7", "7 days"], ["90", "90 days"]], query.get("days"));
  const whose =
    select("all", [["", "Mine"], ["true", "Everyone's"]], me.admin ? query.get("all") : "");
  const body = h("div", "stack");
  const show = () => load(body, () => report(Number(span.value), whose.value, signal));
  span.setAttribute("aria-label", "Period");
  whose.setAttribute("aria-label", "Whose spending");
  root.addEventListener("change", () => {
    remember(link("cost", {days: span.value, all: whose.value}));
    show();
  });
  setTitle("Cost");
  fill(root, h("div", "row", h("h1", "grow", "Cost"), me.admin && whose, span), body);
  show();
}
