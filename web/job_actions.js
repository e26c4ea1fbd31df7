// What a person can do to a job: cancel, resume, share, fork, publish, download, delete.
import {jobPost, jobRequest} from "./api.js";
import {button, field, saveAs, select} from "./controls.js";
import {ask} from "./dialog.js";
import {h} from "./dom.js";
import {isActive} from "./job_feed.js";
import {menu} from "./menu.js";
import {go, jobLink, link} from "./router.js";
import {toast} from "./states.js";

const DOWNLOADS = ["overlay.zip", "changes.patch", "trajectory.json"];

/**
 * Only decides which buttons are drawn; the server checks each request.
 * @param {Me} me @param {Job} job
 */
export function mayAct(me, job) {
  return me.admin || me.user === job.owner;
}

/** @param {Me} me @param {Job} job */
export function maySteer(me, job) {
  return mayAct(me, job) || Boolean(job.steerable && me.groups.includes(job.shared ?? ""));
}

/** @param {Job} job @param {number} turn */
export function askToFork(job, turn) {
  const text = h("textarea", {name: "text", rows: 4, required: true});
  const work = async () => go(jobLink(await jobPost(job, "fork", {turn, text: text.value})));
  ask({title: `Fork after turn ${turn}`, verb: "Start the fork", work},
    h("p", "muted",
      "A new job of yours continues from the conversation and the files as they were then."),
    field("What should it do from there?", text));
}

/** @param {Me} me @param {Job} job @param {() => void} changed */
function askToShare(me, job, changed) {
  const groups = new Set(job.shared ? [job.shared, ...me.groups] : me.groups);
  const group = select("group", [["", "Nobody"], ...groups], job.shared);
  const right = select("right", [["read", "Read it"], ["steer", "Read and steer it"]],
    job.steerable ? "steer" : "read");
  const work = async () => {
    const steer = Boolean(group.value) && right.value === "steer";
    await jobPost(job, "share", {group: group.value || null, steer});
    toast(group.value ? `Shared with ${group.value}.` : "No longer shared.");
    changed();
  };
  ask({title: "Share this job", verb: "Save", work},
    field(
      "With", group, groups.size ? "Members can read and download it." : "You are in no group."),
    field("Members may", right,
      "Steering is sending messages, answering questions, cancelling and resuming. " +
        "The job still runs with its owner's rights and budget."),
    field("Link", h("input", {readonly: true, value: new URL(jobLink(job), location.href).href})));
}

/** @param {Job} job @param {() => void} changed */
function askToPublish(job, changed) {
  const work = async () => {
    await jobPost(job, "pr").finally(changed);  // a failure may have published a part
    toast("The pull request is up to date.");
  };
  const verb = job.pr_url ? "Update it" : "Push and open it";
  ask({title: job.pr_url ? "Update the pull request?" : "Open a pull request?", verb, work},
    h("p", "", "The changes are pushed to the project's repository, with the task and the answer."),
    job.workflows &&
      h("p", "",
        `They change CI, which may run with the repository's secrets: ${
          job.workflows.join(", ")}`));
}

/** @param {Job} job */
function pullRequestLinks(job) {
  const pulls = job.pull_requests ?? [{url: job.pr_url, folder: ""}];
  return pulls.map(({url: href, folder}) => href && /^https?:\/\//.test(href) &&
      h("a", {href, target: "_blank", rel: "noopener noreferrer"},
        folder ? `View the pull request for ${folder}` : "View the pull request"));
}

/** @param {Job} job */
export function publishFailures(job) {
  return (job.pull_requests ?? [])
    .filter((pull) => pull.error)
    .map((pull) => h("p", "notice warn", `Not published to ${pull.repo}: ${pull.error}`));
}

/** @param {Job} job */
function askToDelete(job) {
  const work = async () => {
    await jobRequest(job, "DELETE");
    toast("The job is deleted.");
    go(link("jobs"));
  };
  ask({title: "Delete this job?", verb: "Delete the job", danger: true, work},
    h("p", "", "Its conversation and its changes are removed permanently."));
}

/** @param {Me} me @param {() => Job} current @param {() => void} changed */
export function jobActions(me, current, changed) {
  const job = current();
  /** @param {string} verb @param {string} notice */
  const action = (verb, notice) => async () => {
    await jobPost(job, verb);
    toast(notice);
    changed();
  };
  const downloads = menu("Download",
    DOWNLOADS.map((name) => button(name,
                    async () => saveAs(`${job.id}-${name}`,
                      await (await jobRequest(job, "GET", `/${name}`)).blob()))));
  const parked = job.status === "parked";
  const steering = maySteer(me, job) ? [
    parked && !job.needs &&
      button(
        "Resume", action("resume", "The job is being resumed."), job.approval ? "" : "primary"),
    (isActive(job) || parked) &&
      button(
        "Cancel", action("cancel", "The job is being cancelled. Its changes are kept."), "danger"),
  ] : [];
  if (!mayAct(me, job)) return [...pullRequestLinks(job), ...steering, downloads];
  return [
    ...pullRequestLinks(job),
    job.status === "done" && Boolean(job.changed?.length) &&
      button(job.pr_url ? "Update the pull request" : "Open a pull request",
        () => askToPublish(current(), changed)),
    ...steering,
    button("Share", () => askToShare(me, current(), changed)),
    downloads,
    !isActive(job) && button("Delete", () => askToDelete(job)),
  ];
}
