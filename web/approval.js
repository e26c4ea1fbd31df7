// Shows what a parked job waits for: a call's approval, an answer, or a client's tool.
import {jobPost} from "./api.js";
import {button} from "./controls.js";
import {h} from "./dom.js";
import {drafts, withDraft} from "./drafts.js";
import {parseExactly} from "./format.js";
import {mayAct, maySteer} from "./job_actions.js";
import {planParts, questionParts} from "./question.js";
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
  if (approval.approvers) return me.groups.includes(approval.approvers);
  return approval.kind ? maySteer(me, job) : mayAct(me, job);
}

/** @param {Me} me @param {Job} job @param {Approval} approval @param {() => void} answered */
function callPanel(me, job, approval, answered) {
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

/**
 * @param {Job} job @param {Approval} approval @param {() => void} answered
 * @returns {import("./question.js").Reply}
 */
function replyTo(job, {id}, answered) {
  const draft = `answer ${job.owner} ${job.id} ${id}`;
  return {
    text: withDraft(draft,
      h("textarea", {name: "answer", rows: 1, "aria-label": "Your answer", "data-key": "m"})),
    async send(verb, said) {
      await jobPost(job, verb, {id, reason: said.trim() || null});
      drafts.drop(draft);
      answered();
    },
  };
}

/** @param {Me} me @param {Job} job @param {Approval} approval @param {() => void} answered */
export function approvalPanel(me, job, approval, answered) {
  if (!approval.kind) return callPanel(me, job, approval, answered);
  if (approval.kind === "client_tool") {
    const text = job.attached
      ? `Waiting for the attached program to run its tool ${
          approval.tool}. If it has gone, Resume continues without it.`
      : `Waiting for the session's program to run its tool ${approval.tool}.`;
    return h("p", "notice", h("span", "spinner"), text);
  }
  const isPlan = approval.kind === "plan", args = parseExactly(approval.arguments);
  const reply = mayAnswer(me, job, approval) ? replyTo(job, approval, answered) : null;
  return h("section", {class: "card question", "aria-label": isPlan ? "Plan" : "Question"},
    isPlan ? planParts(args, reply) : questionParts(args, reply),
    !reply && h("p", "muted", "Its owner may answer."));
}
