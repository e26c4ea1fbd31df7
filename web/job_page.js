// One job: its heading, its transcript or its changes, and the dock at the bottom.
import {jobRequest} from "./api.js";
import {approvalPanel} from "./approval.js";
import {changesView} from "./changes_view.js";
import {composer} from "./composer.js";
import {badge, facts, tab, when} from "./controls.js";
import {fill, h, refill, setTitle} from "./dom.js";
import {compact, dollars, duration, oneLine, plural} from "./format.js";
import {askToFork, jobActions, mayAct} from "./job_actions.js";
import {isActive, JobFeed} from "./job_feed.js";
import {jobLink, link, remember} from "./router.js";
import {empty, load, messageOf} from "./states.js";
import {Transcript} from "./transcript.js";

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
    job.shared && `shared with ${job.shared}`, job.model, when(job.created),
    plural(job.turns ?? 0, "turn"), job.seconds >= 1 && duration(job.seconds),
    usage?.input > 0 && `${compact(usage.input)} tokens in, ${compact(usage.output)} out`,
    usage?.usd != null && dollars(usage.usd), checkFact(job));
}

class JobView {
  status = h("span", {role: "status"});
  about = h("div");
  actions = h("div", "row actions");
  tabs = h("nav", {class: "tabs", "aria-label": "Views of the job"});
  connection = h("div", {class: "connection", role: "status"});
  /** Shows what the job needs from a person, such as an approval. It is visible on every tab. */
  attention = h("div", {class: "attention", "aria-live": "polite"});

  /** @param {Page} page @param {Job} job */
  constructor(page, job) {
    this.page = page;
    this.job = job;
    this.tab = page.query.get("tab") === "changes" ? "changes" : "transcript";
    this.transcript = new Transcript((turn) => askToFork(job, turn), page.signal);
    this.changes = changesView(job, page.signal);
    this.feed = new JobFeed(job, {
      event: (event) => this.onEvent(event),
      text: (text) => this.transcript.stream(text),
      job: (fresh) => this.update(fresh),
      connection: (connected) => refill(this.connection,
        !connected &&
          h("p", "notice warn", h("span", "spinner"),
            "The server cannot be reached. Trying again…")),
      gone: (error) => fill(page.root,
        empty("This job is no longer here", messageOf(error),
          h("a", {href: link("jobs")}, "Go to the jobs"))),
    },
      page.signal);
    this.composer = mayAct(page.me, job) ? composer(job, () => this.feed.pollSoon()) : null;
  }

  draw() {
    this.update(this.job);
    this.showTab(this.tab);
    this.feed.run();
    return [
      h("header", "job-head",
        h("div", "job-title", this.status, h("h1", "", oneLine(this.job.task)), this.actions),
        this.about, this.tabs),
      this.transcript.element,
      this.changes.element,
      h("div", "dock", this.transcript.jump, this.connection, this.attention,
        this.composer?.element),
    ];
  }

  /** @param {JobEvent} event */
  onEvent(event) {
    this.transcript.add(event);
    const touchesFiles =
      (event.type === "result" || event.type === "changes") && event.data.changes?.length;
    if (touchesFiles || event.type === "start") this.changes.markStale(event.seq);
  }

  /** @param {Job} job */
  update(job) {
    if (this.page.signal.aborted) return;
    this.job = job;
    setTitle(`${job.status.replace("_", " ")}: ${oneLine(job.task, 60)}`);
    refill(this.status, badge(job.status));
    refill(this.about, jobFacts(job));
    // Drawing the same buttons again would close their menu.
    const state = `${job.status} ${job.shared} ${job.pr_url} ${!job.changed?.length}`;
    if (this.actions.dataset.state !== state) {
      this.actions.dataset.state = state;
      refill(this.actions, jobActions(this.page.me, () => this.job, () => this.feed.pollSoon()));
    }
    refill(this.tabs, this.tabLink("Transcript"), this.tabLink("Changes", job.changed?.length));
    this.showApproval(job.status === "parked" ? job.approval : undefined);
    this.transcript.setStatus(job.status);
    this.changes.update(job);
    this.composer?.setActive(isActive(job));
  }

  /** @param {Approval} [approval] */
  showApproval(approval) {
    if (this.attention.dataset.call === (approval?.id ?? "")) return;
    this.attention.dataset.call = approval?.id ?? "";
    fill(this.attention,
      approval && approvalPanel(this.page.me, this.job, approval, () => this.feed.pollSoon()));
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
    });
    return anchor;
  }

  /** @param {string} name */
  showTab(name) {
    this.tab = name;
    scrollTo(0, 0);
    this.changes.setVisible(name === "changes");
    this.transcript.setVisible(name === "transcript");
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
