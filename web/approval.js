// Shows a tool call that is waiting for approval, with its full arguments and both buttons.
import {jobPost} from "./api.js";
import {button} from "./controls.js";
import {h} from "./dom.js";
import {parseExactly} from "./format.js";
import {toast} from "./states.js";

/** @param {Approval} approval */
function shownArguments(approval) {
  return Object.entries(parseExactly(approval.arguments))
    .map(
      ([name, value]) => h("div", "", h("small", "muted", name),
        h("pre", "",
          (typeof value === "string" ? value : JSON.stringify(value)).replaceAll("\r", "\\u{d}"))));
}

/** @param {Me} me @param {Job} job @param {Approval} approval */
function mayAnswer(me, job, approval) {
  return approval.approvers ? me.groups.includes(approval.approvers)
                            : me.admin || me.user === job.owner;
}

/** @param {Me} me @param {Job} job @param {Approval} approval @param {() => void} answered */
export function approvalPanel(me, job, approval, answered) {
  const reason = h("input",
    {name: "reason", placeholder: "Reason for denying", "aria-label": "Reason for denying"});
  /** @param {string} verb @param {string} notice */
  const answer = (verb, notice) => async () => {
    await jobPost(job, verb, {id: approval.id, reason: reason.value.trim() || null});
    toast(notice);
    answered();
  };
  return h("section", {class: "card stack approval", "aria-label": "Approval"},
    h("strong", "", `This ${approval.tool} call waits for approval`),
    approval.reason && h("p", "muted", approval.reason), shownArguments(approval),
    mayAnswer(me, job, approval)
      ? h("div", "row", reason, button("Deny", answer("deny", "The call is denied."), "danger"),
          button("Approve", answer("approve", "The call is approved."), "primary"))
      : h("p", "muted",
          approval.approvers ? `Only ${approval.approvers} may answer.` : "Its owner may answer."));
}
