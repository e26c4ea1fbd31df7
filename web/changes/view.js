// Shows a job's changes, file by file. The patch is fetched when the tab is first opened.
import {jobRequest} from "../api.js";
import {button} from "../controls.js";
import {fill, h, refill} from "../dom.js";
import {oneLine} from "../format.js";
import {load} from "../states.js";
import {DiffBrowser} from "./browser.js";
import {parsePatch} from "./patch.js";

/**
 * @param {Job} job @param {import("./review.js").Review} review @param {boolean} mayComment
 * @param {AbortSignal} signal
 */
export function changesView(job, review, mayComment, signal) {
  const warnings = h("div", "stack"), staleNotice = h("div", {role: "status"}),
        files = h("div", "stack");
  const element =
    h("section", {class: "changes stack", "aria-label": "Changes"}, warnings, staleNotice, files);
  let shownSeq = -1, changedSeq = 0;
  let shown = new AbortController();
  signal.addEventListener("abort", () => shown.abort());
  const fetchPatch = () => load(files, async () => {
    shown.abort();
    shown = new AbortController();
    const options = {signal: shown.signal};
    fill(staleNotice);
    shownSeq = Math.max(job.seq, changedSeq);
    const diff = parsePatch(await (await jobRequest(job, "GET", "/changes.patch", options)).text());
    review.relocate(diff);
    const browser = new DiffBrowser(job, diff, review, mayComment, options.signal);
    requestAnimationFrame(() => element.hidden || browser.showNamedFile());
    return browser.draw();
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
