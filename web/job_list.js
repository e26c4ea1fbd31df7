// Lists the jobs that the user may see, newest first, or the results of a search.
import {get} from "./api.js";
import {badge, facts, form, select, when} from "./controls.js";
import {fill, h, refill, setTitle} from "./dom.js";
import {dollars, oneLine, plural, taskOf} from "./format.js";
import {jobLink, link, remember} from "./router.js";
import {empty, load} from "./states.js";
import {batched, poll} from "./waiting.js";

const PAGE_SIZE = 30;
const MAX_RESULTS = 50;
const NEEDS = {
  approval: "needs an approval",
  question: "has a question",
  plan: "has a plan"
};
const NEEDS_YOU = "needs_you";
const STATUSES =
  ["queued", "running", "done", "failed", "check_failed", "limit", "cancelled", "parked"];

/** @param {JobBrief} job @param {Child} below @param {Child} [figures] */
function row(job, below, figures) {
  return h("li", "",
    h("a", {class: "job-row", href: jobLink(job), "data-row": true}, badge(job),
      h("div", "what", h("div", "task", oneLine(taskOf(job))), below),
      h("div", "figures", when(job.created), figures)));
}

/** @param {JobRow} job */
function listed(job) {
  const shared = job.shared && `shared with ${job.shared}`;
  return row(job,
    facts(h("code", "", job.id), job.project, job.owner, shared, job.needs && NEEDS[job.needs]),
    facts(plural(job.turns ?? 0, "turn"), job.usage?.usd != null && dollars(job.usage.usd)));
}

/**
 * Highlights the search words in the text.
 * @param {string} text @param {string} search
 */
function marked(text, search) {
  const words = search.match(/[\p{L}\p{N}_]+/gu);
  if (!words) return [text];
  const pieces = text.split(new RegExp(`(${words.join("|")})`, "giu"));
  return pieces.map((piece, i) => (i % 2 ? h("mark", "", piece) : piece));
}

/** @param {string} q @param {AbortSignal} signal */
async function found(q, signal) {
  /** @type {{results: Found[], partial?: boolean}} */
  const {results, partial} = await get("search", {query: {q, limit: MAX_RESULTS}, signal});
  const caveat = partial &&
    h("p", "notice warn", "Some older jobs are not indexed yet. Search again to include them.");
  if (!results.length)
    return [caveat, empty("No conversation has these words", "Try fewer or different words.")];
  return [
    caveat,
    h("ul", "card rows",
      results.map(
        (job) => row(job, h("div", "snippet", marked(job.snippet, q)), facts(job.owner)))),
    results.length === MAX_RESULTS &&
      h("p", "muted", `The first ${MAX_RESULTS} are shown. More words narrow it down.`),
  ];
}

/**
 * @param {Record<string, string>} filters
 * @param {string | null} cursor
 * @param {AbortSignal} signal
 */
async function page(filters, cursor, signal) {
  const needed = filters.status === NEEDS_YOU && {status: null, needs_you: true};
  const query = {...filters, ...needed, cursor, limit: PAGE_SIZE};
  /** @type {{jobs: JobRow[], next: string | null, needs_you: number}} */
  const {jobs, next, needs_you: count} = await get("jobs", {query, signal});
  dispatchEvent(new CustomEvent("needscounted", {detail: count}));
  if (!jobs.length && needed)
    return [empty("No job needs you", h("a", {href: link("jobs")}, "Show all jobs"))];
  if (!jobs.length && (cursor || Object.values(filters).some(Boolean))) {
    return [empty("No job matches", h("a", {href: link("jobs")}, "Show all jobs"))];
  }
  if (!jobs.length) {
    return [empty("No jobs yet", "Give an agent a task, and watch it work.",
      h("a", {class: "button primary", href: link("new")}, "Start a job"))];
  }
  return [
    count > 0 && !needed &&
      h("p", "notice",
        h("a", {href: link("jobs", {status: NEEDS_YOU})},
          `${plural(count, "job")} ${count === 1 ? "needs" : "need"} you`)),
    h("ul", "card rows", jobs.map(listed)),
    h("nav", {class: "row end", "aria-label": "Pages"},
      cursor && h("a", {class: "button", href: link("jobs", filters)}, "Newest"),
      next && h("a", {class: "button", href: link("jobs", {...filters, cursor: next})}, "Older")),
  ];
}

/** @param {Page} page */
function pickers({query, me}) {
  /** @param {string} name @param {string} any @param {string[][]} options */
  const picker = (name, any, options) => {
    const chosen = query.get(name);
    const extra = chosen && !options.some(([value]) => value === chosen) ? [chosen] : [];
    const control = select(name, [["", any], ...options, ...extra], chosen);
    control.setAttribute("aria-label", `Filter by ${name}`);
    return control;
  };
  return [
    picker("status", "Any status",
      [NEEDS_YOU, ...STATUSES].map((status) => [status, status.replace("_", " ")])),
    picker("project", "Any project", me.projects.map((name) => [name, name])),
    picker("owner", "Anyone's", [[me.user, "Mine"]]),
  ];
}

/** @param {Page} at */
export function jobList(at) {
  const {root, query, signal} = at;
  const results = h("div", "stack results");
  const controls = pickers(at);
  const search = h("input", {
    type: "search",
    name: "q",
    value: query.get("q"),
    "data-key": "/",
    placeholder: "Search conversations",
    "aria-label": "Search conversations"
  });
  let cursor = query.get("cursor");
  const filters = () => Object.fromEntries(controls.map(({name, value}) => [name, value]));
  const address = () => link("jobs", {...filters(), cursor, q: search.value.trim()});

  const show = () => {
    const q = search.value.trim();
    for (const control of controls) control.disabled = Boolean(q);
    load(results, () => (q ? found(q, signal) : page(filters(), cursor, signal)));
  };
  const change = () => {
    if (signal.aborted) return;
    cursor = null;
    remember(address());
    show();
  };
  search.addEventListener("input", batched(300, change));
  for (const control of controls) control.addEventListener("change", change);
  poll(4000, signal, async () => {
    const before = address();
    if (search.value.trim()) return;
    const content = await page(filters(), cursor, signal);
    if (address() === before) refill(results, content);
  });

  setTitle("Jobs");
  fill(root, h("h1", "", "Jobs"), form("filters", change, search, controls), results);
  show();
}
