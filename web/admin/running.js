// What the server is doing now: everybody's unfinished jobs, and the VMs.
import {get, jobPost, request} from "../api.js";
import {badge, button, facts, when} from "../controls.js";
import {ask} from "../dialog.js";
import {fill, h} from "../dom.js";
import {dollars, oneLine, taskOf} from "../format.js";
import {go, jobLink, link} from "../router.js";
import {empty, load, toast} from "../states.js";
import {poll} from "../waiting.js";

import {table} from "./table.js";

const UNFINISHED = ["running", "queued", "parked"];
const JOBS_PER_STATUS = 100;

/**
 * Shows data, and draws it again when it has changed.
 * @template T
 * @param {HTMLElement} place @param {AbortSignal} signal
 * @param {() => Promise<T>} read @param {(data: T) => Child | Child[]} draw
 */
function keepShowing(place, signal, read, draw) {
  let shown = "";
  load(place, async () => {
    const data = await read();
    shown = JSON.stringify(data);
    return draw(data);
  });
  poll(4000, signal, async () => {
    const data = await read();
    // Drawing would take the focus from a button, and undo "Show more".
    if (JSON.stringify(data) === shown || place.querySelector(":focus-visible")) return;
    shown = JSON.stringify(data);
    fill(place, draw(data));
  });
}

/** @param {JobRow} job */
function askToCancel(job) {
  const work = async () => {
    await jobPost(job, "cancel");
    toast("The job is being cancelled. Its changes are kept.");
    go();
  };
  ask({title: `Cancel ${job.id}?`, verb: "Cancel the job", danger: true, work},
    h("p", "", `It belongs to ${job.owner ?? "the operator"}, and its changes are kept.`));
}

/** @param {JobRow} job */
function jobCells(job) {
  return [
    [
      h("a", {href: jobLink(job)}, oneLine(taskOf(job), 80)),
      facts(h("code", "", job.id), job.project, job.model)
    ],
    badge(job),
    job.owner ?? "(operator)",
    when(job.created),
    dollars(job.usage?.usd),
    button("Cancel", () => askToCancel(job), "danger"),
  ];
}

/** @param {{jobs: JobRow[], next: string | null}[]} pages one for each of UNFINISHED */
function drawJobs(pages) {
  // A job may have changed its status between two of the requests.
  const jobs = new Map(pages.flatMap((page) => page.jobs).map((job) => [jobLink(job), job]));
  if (!jobs.size) return empty("No job is running or waiting");
  return [
    table(["Job", "Status", "Owner", "Started", "Cost", ""], [...jobs.values()], "jobs", jobCells),
    ...UNFINISHED.filter((_, i) => pages[i].next)
      .map((status) => h("p", "muted", `These are the newest ${JOBS_PER_STATUS} ${status} jobs. `,
             h("a", {href: link("jobs", {status})}, "Show all of them"))),
  ];
}

/** @param {Page} page @param {HTMLElement} place */
export function jobsTab({signal}, place) {
  const read = () => Promise.all(
    UNFINISHED.map((status) => get("jobs", {query: {status, limit: JOBS_PER_STATUS}, signal})));
  keepShowing(place, signal, read, drawJobs);
}

/** @param {Vm} vm */
function askToDestroy({name}) {
  const work = async () => {
    await request("DELETE", `vms/${encodeURIComponent(name)}`);
    toast("The VM is destroyed.");
    go();
  };
  ask({title: `Destroy ${name}?`, verb: "Destroy the VM", danger: true, work},
    h("p", "", "Everything on it is lost. Jobs keep their changes, and get a new VM."));
}

/** @param {Vm} vm */
function vmCells(vm) {
  const isFree = vm.state === "unowned" || (vm.kept && !vm.job);
  return [
    [h("code", "", vm.name), facts(vm.vm, vm.driver, vm.host)],
    [badge({status: vm.state}), vm.kept && h("span", "tag", "kept")],
    vm.user ?? "–",
    vm.job ? h("a", {href: jobLink({id: vm.job, owner: vm.user})}, vm.job) : "–",
    when(vm.created),
    isFree && button("Destroy", () => askToDestroy(vm), "danger"),
  ];
}

/** @param {Page} page @param {HTMLElement} place */
export function vmsTab({signal}, place) {
  /** @param {{vms: Vm[]}} reply */
  const draw = ({vms}) => vms.length
    ? table(["VM", "State", "User", "Job", "Made", ""], vms, "VMs", vmCells)
    : empty("There are no VMs");
  keepShowing(place, signal, () => get("vms", {signal}), draw);
}
