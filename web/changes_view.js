// Shows a job's changes, file by file. The patch is fetched when the tab is first opened.
import {jobRequest} from "./api.js";
import {button, fold, inBatches} from "./controls.js";
import {diffRows, ROWS_AT_ONCE} from "./diff_view.js";
import {fill, h, refill} from "./dom.js";
import {oneLine, plural, whole} from "./format.js";
import {parsePatch} from "./patch.js";
import {empty, load} from "./states.js";

const FILES_AT_ONCE = 100;
const MAX_EXPANDED_ROWS = 1500;

/** @param {number} added @param {number} removed */
function tally(added, removed) {
  return h("span", "tally", h("span", "good", `+${whole(added)}`), " ",
    h("span", "bad", `−${whole(removed)}`));
}

/** @param {FileDiff[]} files */
function fileList(files) {
  let budget = MAX_EXPANDED_ROWS;
  return inBatches(h("div", "stack"), files, FILES_AT_ONCE, "files", (file) => {
    const {path, notes, rows} = file, cost = Math.min(rows.length, ROWS_AT_ONCE);
    const open = cost > 0 && cost <= budget && !notes.includes("deleted");
    if (open) budget -= cost;
    const summary = [
      h("code", "gist", path), ...notes.map((note) => h("span", "tag", note)),
      cost > 0 && tally(file.added, file.removed)
    ];
    return fold("file", summary,
      () => (cost ? diffRows(rows) : h("p", "output muted", "There are no lines to show.")), open);
  });
}

/** @param {FileDiff[]} files */
function drawFiles(files) {
  if (!files.length) return empty("No files changed", "What the agent writes will show here.");
  const list = h("div", "stack", fileList(files));
  const filter = h("input",
    {type: "search", placeholder: "Filter files", "aria-label": "Filter files", "data-key": "/"});
  filter.addEventListener("input", () => {
    const matching =
      files.filter(({path}) => path.toLowerCase().includes(filter.value.toLowerCase()));
    fill(list, matching.length ? fileList(matching) : empty("No file matches"));
  });
  const sum = (/** @type {"added" | "removed"} */ key) =>
    files.reduce((total, file) => total + file[key], 0);
  return [
    h("div", "row", h("b", "", `${plural(files.length, "file")} changed`),
      h("span", "grow", tally(sum("added"), sum("removed"))), files.length > 1 && filter),
    list,
  ];
}

/** @param {Job} job @param {AbortSignal} signal */
export function changesView(job, signal) {
  const warnings = h("div", "stack"), staleNotice = h("div", {role: "status"}),
        files = h("div", "stack");
  const element =
    h("section", {class: "changes stack", "aria-label": "Changes"}, warnings, staleNotice, files);
  let shownSeq = -1, changedSeq = 0;
  const fetchPatch = () => load(files, async () => {
    fill(staleNotice);
    shownSeq = Math.max(job.seq, changedSeq);
    return drawFiles(
      parsePatch(await (await jobRequest(job, "GET", "/changes.patch", {signal})).text()));
  });
  return {
    element,
    /** @param {boolean} visible */
    setVisible(visible) {
      element.hidden = !visible;
      if (visible && shownSeq < changedSeq) fetchPatch();
    },
    /**
     * Marks the diff as stale. A visible diff gets a Refresh button, so it never changes
     * mid-read.
     * @param {number} seq of an event that changed files
     */
    markStale(seq) {
      changedSeq = seq;
      if (element.hidden || seq <= shownSeq) return;
      refill(staleNotice,
        h("p", "notice", h("span", "grow", "The job has made more changes."),
          button("Refresh", fetchPatch)));
    },
    /** @param {Job} fresh */
    update(fresh) {
      job = fresh;
      const leftOut = job.left_out?.join(", ");
      refill(warnings, (job.warnings ?? []).map((text) => h("p", "notice warn", text)),
        leftOut && h("p", "muted", `Left out of the overlay: ${oneLine(leftOut, 1000)}`));
    },
  };
}
