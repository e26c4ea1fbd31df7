// Spending by day and by user, group, project, model or agent; the month's budgets; and storage. Days
// are in UTC, as the server counts them.
import {get, request} from "./api.js";
import {barChart} from "./chart.js";
import {button, saveAs, select} from "./controls.js";
import {fill, h, setTitle} from "./dom.js";
import {bytes, compact, dollars, plural, whole} from "./format.js";
import {link, remember} from "./router.js";
import {empty, load} from "./states.js";

const MAX_ROWS = 200;
const DAY_MS = 86400000;
const SHORT = new Intl.DateTimeFormat("en", {month: "short", day: "numeric", timeZone: "UTC"});

/** @param {string} label @param {string} figure @param {...Child} more */
function tile(label, figure, ...more) {
  return h("div", "card tile", h("h2", "", label), h("div", "figure", figure), more);
}

/** @param {string} label @param {number} used @param {number} max */
function meter(label, used, max) {
  return h("progress", {
    max: max || 1,
    value: max ? used : 1,
    class: used >= max * 0.9 ? "bad" : null,
    "aria-label": label
  });
}

/** @param {string} label @param {string} whose @param {number} usd @param {number} spent */
function budgetTile(label, whose, usd, spent) {
  const rest = spent < usd ? `${dollars(usd - spent)} left of ${dollars(usd)}`
                           : `${whose} budget of ${dollars(usd)} is used up.`;
  return tile(label, dollars(spent), meter("Budget used", spent, usd),
    h("p", spent < usd ? "muted" : "bad", rest));
}

/** @param {Me["budget"]} budget */
function ownTile({usd, spent}) {
  if (usd !== null) return budgetTile("Your month", "Your", usd, spent);
  return tile("Your month", dollars(spent), h("p", "muted", "You have no monthly budget."));
}

/**
 * Only an admin is told what the others have spent.
 * @param {SharedBudget} budget
 */
function sharedTile({group, usd, spent, used_up}) {
  const whose = group === null ? "The server's" : `Group ${group}'s`;
  if (spent !== undefined) return budgetTile(`${whose} month`, "The", usd, spent);
  return tile(`${whose} budget`, dollars(usd),
    h("p", used_up ? "bad" : "muted", used_up ? "It is used up." : "Some of it is left."));
}

/** @param {StorageUse} use */
function storageTile(use) {
  /** @type {[string, number][]} */
  const parts = [
    ["jobs", use.jobs], ["projects", use.projects], ["memories", use.memories],
    ["the Managed Agents API", use.managed]
  ];
  const details =
    parts.filter(([, size]) => size).map(([name, size]) => `${bytes(size)} for ${name}`);
  const isFull = use.bytes >= use.quota;
  return tile("Your storage", bytes(use.bytes), meter("Storage used", use.bytes, use.quota),
    h("p", isFull ? "bad" : "muted",
      isFull ? `Your quota of ${bytes(use.quota)} is full. Remove jobs to start new ones.`
             : `${bytes(use.quota - use.bytes)} left of ${bytes(use.quota)}`),
    details.length > 0 && h("p", "muted", details.join(", ")));
}

/**
 * Charts show the cost, or the tokens if no model has a price.
 * @param {CostReport} report
 */
function measureOf({total}) {
  const priced = total.usd > 0;
  return {
    name: priced ? "Cost" : "Tokens",
    format: priced ? dollars : compact,
    of: (/** @type {Day | Spent} */ line) => (priced ? line.usd : line.input + line.output),
  };
}

/** @param {CostReport} report */
function spanOf({from, to}) {
  return (Date.parse(to) - Date.parse(from)) / DAY_MS + 1;
}

/** @param {CostReport} report */
function chartOf(report) {
  const measure = measureOf(report), title = `${measure.name} per day`;
  const values = new Map(report.days.map((day) => [day.day, measure.of(day)]));
  const bars = Array.from({length: spanOf(report)}, (_, i) => {
    const date = new Date(Date.parse(report.from) + i * DAY_MS);
    return {label: SHORT.format(date), value: values.get(date.toISOString().slice(0, 10)) ?? 0};
  });
  return h("section", "card stack", h("h2", "", title),
    barChart(`${title}. The table by day has the figures.`, bars, measure.format));
}

/** @param {string} caption @param {string[]} headings @param {Child[][]} rows */
function table(caption, headings, rows) {
  return h("div", "card flush scrolls",
    h("table", "figures", h("caption", "unseen", caption),
      h("thead", "", h("tr", "", headings.map((name) => h("th", {scope: "col"}, name)))),
      h("tbody", "",
        rows.map(([name, ...cells]) => h("tr", "", h("th", {scope: "row"}, name),
                   cells.map((cell) => h("td", "", cell)))))));
}

/** @param {Day | Spent} line */
function figuresOf({usd, input, output}) {
  return [dollars(usd), whole(input), whole(output)];
}

/** @param {CostReport} report */
function daysTable({days}) {
  return table("Spending on each day that had any",
    ["Day (UTC)", "Cost", "Tokens in", "Tokens out"],
    [...days].reverse().map((day) => [day.day, ...figuresOf(day)]));
}

/**
 * Each name has a bar under it, so the table is its own chart.
 * @param {CostReport} report
 */
function rowsTable(report) {
  const {by = "", rows = []} = report, measure = measureOf(report);
  const max = rows.reduce((most, row) => Math.max(most, measure.of(row)), 0);
  const lines =
    rows.slice(0, MAX_ROWS)
      .map(
        (row) => [h("div", "share", h("bdi", "", row.key),
                    h("progress", {max: max || 1, value: measure.of(row), "aria-hidden": "true"})),
          ...figuresOf(row), whole(row.jobs)]);
  const name = by[0].toUpperCase() + by.slice(1);
  return [
    table(`Spending by ${by}`, [name, "Cost", "Tokens in", "Tokens out", "Jobs"], lines),
    rows.length > MAX_ROWS &&
      h("p", "muted", `The CSV file also has the other ${whole(rows.length - MAX_ROWS)}.`),
  ];
}

/** @param {Query} query @param {AbortSignal} signal */
async function draw(query, signal) {
  /** @type {[Me, CostReport, {users: StorageUse[]}]} */
  const [me, report, storage] = await Promise.all(
    [get("me", {signal}), get("usage", {query, signal}), get("storage", {signal})]);
  const {total} = report, span = spanOf(report);
  const period = query.from ? plural(span, "day") : `last ${span} days`;
  return [
    h("div", "columns", ownTile(me.budget),
      tile(`${report.user === null ? "Everyone's" : "Your"} ${period}`, dollars(total.usd),
        h("p", "muted", `${dollars(total.usd / span)} a day`)),
      tile("Tokens", compact(total.input + total.output),
        h("p", "muted", `${compact(total.input)} in, ${compact(total.output)} out`))),
    ...(report.days.length ? [chartOf(report), report.rows ? rowsTable(report) : daysTable(report)]
                           : [empty(`Nothing was spent in the ${period}`)])
      .flat(),
    ...report.notes.map((note) => h("p", "muted", note)),
    h("div", "columns", me.shared_budgets.map(sharedTile), storageTile(storage.users[0])),
  ];
}

/** @param {string} name @param {string | null} value */
function dateField(name, value) {
  return h(
    "input", {type: "date", name, value, "aria-label": `${name === "to" ? "Last" : "First"} day`});
}

/** @param {Page} page */
export function costPage({root, query, me, signal}) {
  const span =
    select("days", [["30", "30 days"], ["7", "7 days"], ["90", "90 days"], ["", "From… to…"]],
      query.has("from") ? "" : query.get("days"));
  const today = new Date().toISOString().slice(0, 10);
  const from = dateField("from", query.get("from") ?? `${today.slice(0, 8)}01`);
  const to = dateField("to", query.get("to") ?? today);
  const whose =
    select("all", [["", "Mine"], ["true", "Everyone's"]], me.admin ? query.get("all") : "");
  const by = select("by",
    [
      ["", "By day"], ["user", "By user"], ["group", "By group"], ["project", "By project"],
      ["model", "By model"], ["agent", "By agent"]
    ],
    query.get("by"));
  const body = h("div", "stack");
  const chosen = () => ({
    ...(span.value ? {days: span.value} : {from: from.value, to: to.value}),
    all: whose.value,
    by: by.value
  });
  const asked = () => ({...chosen(), all: whose.value || "false"});
  const show = () => {
    from.hidden = Boolean(span.value);
    to.hidden = from.hidden;
    load(body, () => draw(asked(), signal));
  };
  const download = async () => {
    const response = await request("GET", "usage.csv", {query: asked(), signal});
    saveAs(`reins-cost-by-${by.value || "day"}.csv`, await response.blob());
  };
  span.setAttribute("aria-label", "Period");
  whose.setAttribute("aria-label", "Whose spending");
  by.setAttribute("aria-label", "Breakdown");
  root.addEventListener("change", () => {
    remember(link("cost", chosen()));
    show();
  });
  setTitle("Cost");
  fill(root,
    h("div", "row", h("h1", "grow", "Cost"), me.admin && whose, by, span, from, to,
      button("Download CSV", download)),
    body);
  show();
}
