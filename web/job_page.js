// One job: its heading, its transcript, changes or terminal, and the dock at the bottom.
import {jobRequest} from "./api.js";
import {approvalPanel} from "./approval.js";
import {Review} from "./changes/review.js";
import {reviewBar} from "./changes/review_bar.js";
import {changesView} from "./changes/view.js";
import {composer} from "./composer.js";
import {badge, facts, tab, when} from "./controls.js";
import {fill, h, refill, setTitle} from "./dom.js";
import {compact, dollars, duration, oneLine, plural, taskOf} from "./format.js";
import {askToFork, jobActions, mayAct, maySteer, publishFailures} from "./job_actions.js";
import {isActive, JobFeed} from "./job_feed.js";
import {jobLink, link, remember} from "./router.js";
import {empty, load, messageOf} from "./states.js";
import {TerminalView} from "./terminal/view.js";
import {Transcript} from "./transcript/view.js";

/** @param {Job} job */
function checkFact({check, status}) {
  if (!check) return "no check ran";
  let outcome = "not passed";
  if (check.passed) outcome = "passed";
  else if (status === "check_failed") outcome = "failed";
  return h("span", {title: check.commands.join("\n")},
    `check ${outcome}: ${check.commands.map((command) => oneLine(command, 60)).join("; ")}`);
}

/** @param {Job} job */
function jobFacts(job) {
  const {usage} = job;
  return facts(h("code", "", job.id), job.project, job.owner,
    job.shared && `shared with ${job.shared}${job.steerable ? " for steering" : ""}`, job.model,
    job.mode === "plan" && "plan mode", when(job.created), plural(job.turns ?? 0, "turn"),
    job.seconds >= 1 && duration(job.seconds),
    usage?.input > 0 && `${compact(usage.input)} tokens in, ${compact(usage.output)} out`,
    usage?.usd != null && dollars(usage.usd), checkFact(job));
}

class JobView {
  status = h("span", {role: "status"});
  heading = h("h1");
  about = h("div");
  actions = h("div", "row actions");
  tabs = h("nav", {class: "tabs", "aria-label": "Views of the job"});
  connection = h("div", {class: "connection", role: "status"});
  /** Shows what the job needs from a person, such as an approval. It is visible on every tab. */
  attention = h("div", {class: "attention", "aria-live": "polite"});
  changesScroll = 0;
  hasAnswered = false;

  /** @param {Page} page @param {Job} job */
  constructor(page, job) {
    this.page = page;
    this.job = job;
    const acts = mayAct(page.me, job), changed = () => this.feed.pollSoon();
    const steers = maySteer(page.me, job);
    const review = new Review(page.me, job, page.signal);
    const tabs = acts ? ["changes", "terminal"] : ["changes"];
    this.tab = tabs.find((name) => name === page.query.get("tab")) ?? "transcript";
    this.transcript = new Transcript((turn) => askToFork(job, turn), page.signal);
    this.changes = changesView(job, review, steers, page.signal);
    this.terminal = acts ? new TerminalView(job, changed, page.signal) : null;
    this.reviewBar = steers ? reviewBar(job, review, changed) : null;
    this.feed = new JobFeed(job, {
      event: (event) => this.onEvent(event),
      live: (name, piece) => this.transcript.stream(name, piece),
      interrupted: () => this.transcript.interrupt(),
      job: (fresh) => this.update(fresh),
      connection: (connected) => refill(this.connection,
        !connected &&
          h("p", "notice warn", h("span", "spinner"),
            "The server cannot be reached. Trying again…")),
      gone: (error) => this.showGone(error),
    },
      page.signal);
    this.composer = steers ? composer(job, changed, page.signal) : null;
  }

  /**
   * An approver can read a job only while it waits, so for them this is the normal end.
   * @param {unknown} error
   */
  showGone(error) {
    const {me, root} = this.page;
    const wasOnlyAsked = !mayAct(me, this.job) && !me.groups.includes(this.job.shared ?? "");
    const back = h("a", {href: link("jobs")}, "Go to the jobs");
    dispatchEvent(new Event("needschanged"));
    const title = this.hasAnswered ? "Your answer is recorded" : "This job no longer waits for you";
    const why = `The job is ${this.job.owner}'s. Approvers can read it only while it waits.`;
    fill(root,
      wasOnlyAsked ? empty(title, why, back)
                   : empty("This job is no longer here", messageOf(error), back));
  }

  draw() {
    this.update(this.job);
    this.showTab(this.tab);
    this.feed.run();
    const head = h("header", "job-head",
      h("div", "job-title", this.status, this.heading, this.actions), this.about, this.tabs);
    const dock = h("div", "dock", this.transcript.jump, this.connection, this.terminal?.notice,
      this.attention, this.reviewBar, this.composer?.element);
    this.watchSizes(head, dock);
    return [head, this.transcript.element, this.changes.element, this.terminal?.element, dock];
  }

  /**
   * Tells the style sheets how much of the heading stays in view; on a phone only its tabs do.
   * Keeps the dock from covering the end of the transcript.
   * @param {HTMLElement} head @param {HTMLElement} dock
   */
  watchSizes(head, dock) {
    const {root, signal} = this.page;
    const observer = new ResizeObserver(() => {
      root.style.setProperty("--head", `${head.offsetHeight || this.tabs.offsetHeight}px`);
      this.transcript.keepFollowing();
    });
    for (const element of [head, this.tabs, dock]) observer.observe(element);
    signal.addEventListener("abort", () => observer.disconnect());
  }

  /** @param {JobEvent} event */
  onEvent(event) {
    this.transcript.add(event);
    const touchesFiles = "changes" in event.data && event.data.changes?.length;
    if (touchesFiles || event.type === "start") this.changes.markStale(event.seq);
  }

  /** @param {Job} job */
  update(job) {
    if (this.page.signal.aborted) return;
    if (job.needs_you !== this.job.needs_you) dispatchEvent(new Event("needschanged"));
    this.job = job;
    setTitle(`${badge(job).textContent}: ${oneLine(taskOf(job), 60)}`);
    const task = oneLine(taskOf(job));
    if (this.heading.textContent !== task) this.heading.textContent = task;
    refill(this.status, badge(job));
    refill(this.about, jobFacts(job), ...publishFailures(job));
    // Drawing the same buttons again would close their menu.
    const state = `${job.status} ${job.needs} ${job.shared} ${job.pr_url} ${
      job.pull_requests?.map((pull) => pull.url)} ${!job.changed?.length}`;
    if (this.actions.dataset.state !== state) {
      this.actions.dataset.state = state;
      refill(this.actions, jobActions(this.page.me, () => this.job, () => this.feed.pollSoon()));
    }
    refill(this.tabs, this.tabLink("Transcript"), this.tabLink("Changes", job.changed?.length),
      this.terminal && this.tabLink("Terminal"));
    this.showApproval(job.status === "parked" ? job.approval : undefined);
    this.transcript.setStatus(job.status);
    this.changes.update(job);
    this.terminal?.update(job);
    this.composer?.setActive(isActive(job));
  }

  /** @param {Approval} [approval] */
  showApproval(approval) {
    if (this.attention.dataset.call === (approval?.id ?? "")) return;
    this.attention.dataset.call = approval?.id ?? "";
    const answered = () => {
      this.hasAnswered = true;
      this.feed.pollSoon();
    };
    if (approval) this.hasAnswered = false;
    fill(this.attention, approval && approvalPanel(this.page.me, this.job, approval, answered));
  }

  /** @param {string} label @param {number} [count] */
  tabLink(label, count) {
    const name = label.toLowerCase();
    const address = jobLink(this.job, {tab: name === "transcript" ? null : name});
    const anchor = tab(label, address, name === this.tab, count);
    anchor.addEventListener("click", (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      remember(address);
      this.showTab(name);
      this.update(this.job);
      if (name === "terminal") this.terminal?.startOnce();
    });
    return anchor;
  }

  /** @param {string} name */
  showTab(name) {
    if (this.tab === "changes") this.changesScroll = scrollY;
    this.tab = name;
    this.page.root.dataset.tab = name;
    scrollTo(0, 0);
    this.terminal?.setVisible(name === "terminal");
    this.changes.setVisible(name === "changes");
    this.transcript.setVisible(name === "transcript");
    if (name === "changes") scrollTo(0, this.changesScroll);
  }
}

/** @param {Page} page */
export function jobPage(page) {
  const {root, name, query, signal} = page;
  setTitle(name);
  root.classList.add("job");
  load(root, async () => {
    const response = await jobRequest({id: name, owner: query.get("owner")}, "GET", "", {signal});
    return new JobView(page, await response.json()).draw();
  });
}
