// Shows the audit, newest first, and checks its hash chain.
import {get} from "../api.js";
import {button, facts, field, form, submit} from "../controls.js";
import {ask} from "../dialog.js";
import {fill, h} from "../dom.js";
import {moment, oneLine, whole} from "../format.js";
import {go, jobLink, jobOfKey, link} from "../router.js";
import {empty, load, messageOf} from "../states.js";

import {table} from "./table.js";

const PAGE_SIZE = 100;
const FILTERS = [
  ["who", "Who", "search"], ["what", "What", "search"], ["job", "Job", "search"],
  ["text", "Details have", "search"], ["from", "From", "date"], ["to", "To", "date"]
];
const KINDS = ["sign_in", "user", "token", "start", "call", "end"];

/** @param {string} day as 2026-01-31 @param {number} later in days */
function midnight(day, later) {
  const date = new Date(`${day}T00:00`);
  date.setDate(date.getDate() + later);
  return day ? Math.max(0, date.getTime() / 1000) : null;
}

/** @param {[string, unknown]} member of an entry's data */
function detail([key, value]) {
  let text = typeof value === "string" ? value : JSON.stringify(value);
  if (key === "expires" && typeof value === "number") text = moment(value);
  return h(
    "span", {title: text}, `${key} `, h("code", "", oneLine(text, key === "sha256" ? 12 : 300)));
}

/** @param {AuditEntry} entry */
function cells({n, time, who, what, job, data}) {
  const details = Object.entries(data ?? {}).map(detail);
  return [
    h("span", {class: "unbroken", title: `Entry ${n}`}, moment(time)),
    who ?? "(operator)",
    h("b", what.endsWith("_refused") ? "unbroken bad" : "unbroken", what),
    job ? h("a", {href: jobLink(jobOfKey(job))}, job.replace(/^@/, "")) : "–",
    details.length ? facts(...details) : "–",
  ];
}

/** @param {Record<string, string>} chosen @param {string | null} before @param {AbortSignal} signal */
async function entriesPage(chosen, before, signal) {
  const {from, to, ...texts} = chosen;
  const times = {since: midnight(from, 0), until: midnight(to, 1)};
  const query = {...texts, ...times, before, newest: true, limit: PAGE_SIZE + 1};
  /** @type {{entries: AuditEntry[]}} */
  const {entries} = await get("audit", {query, signal});
  if (!entries.length) return empty("No entry matches");
  const older = entries.length > PAGE_SIZE && {...chosen, before: entries[PAGE_SIZE - 1].n};
  return [
    table(["When", "Who", "What", "Job", "Details"], entries.slice(0, PAGE_SIZE), "entries", cells),
    h("nav", {class: "row end", "aria-label": "Pages"},
      before && h("a", {class: "button", href: link("admin/audit", chosen)}, "Newest"),
      older && h("a", {class: "button", href: link("admin/audit", older)}, "Older")),
  ];
}

/** @param {HTMLElement} place for the verdict */
function askToVerify(place) {
  const head = h("input", {name: "head", autocomplete: "off"});
  const work = async () => {
    const verdict = await get("audit/verify", {query: {head: head.value.trim()}});
    fill(place,
      verdict.whole
        ? h("div", "notice",
            h("p", "",
              `The chain of ${whole(verdict.entries)} entries is whole. Keep its head elsewhere: `,
              h("code", "", verdict.head)))
        : h("div", "notice warn", `${messageOf(verdict.problem)}. ${verdict.remedy}`));
  };
  ask({title: "Verify the audit", verb: "Check the chain", work},
    h("p", "", "This finds entries that were changed or removed."),
    field("An earlier head", head, "Optional. With it, a chain that was rewritten is found too."));
}

/** @param {Page} page @param {HTMLElement} place */
export function auditTab({query, signal}, place) {
  const inputs = FILTERS.map(([name, ,
    type]) => h("input", {name, type, value: query.get(name), list: name === "what" && "kinds"}));
  const chosen = () => Object.fromEntries(inputs.map(({name, value}) => [name, value.trim()]));
  const verdict = h("div", {role: "status"}), list = h("div", "stack");
  fill(place,
    form("filters labelled", () => go(link("admin/audit", chosen())),
      inputs.map((input, i) => field(FILTERS[i][1], input)),
      h("datalist", {id: "kinds"}, KINDS.map((value) => h("option", {value}))),
      h("div", "row", submit("Filter"), button("Verify", () => askToVerify(verdict)))),
    verdict, list);
  const shown = chosen();
  load(list, () => entriesPage(shown, query.get("before"), signal));
}
