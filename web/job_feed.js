// Follows one job: each event once and in order, and the job's state, through any outage.
//
// A stream ends when the job does, or when it is cut, and the two look the same. So the job is
// asked for after each, and the next stream begins after the last event that was seen. A job at
// rest is polled, since anyone may wake it. So is any job in a hidden tab: a browser has only six
// connections to a server, and each stream holds one.
import {hasStatus, jobRequest} from "./api.js";
import {readEvents} from "./sse.js";
import {batched, pause} from "./waiting.js";

const SILENCE_MS = 60000;
const SOONEST_MS = 250;
const LATEST_MS = 4000;

/**
 * @typedef {object} Listener
 * @property {(event: JobEvent) => void} event
 * @property {(text: string | null) => void} text more of a reply; null: what came so far is void
 * @property {(job: Job) => void} job
 * @property {(connected: boolean) => void} connection
 * @property {(error: unknown) => void} gone the job was removed, or is no longer shared
 */

/** @param {JobBrief} job */
export function isActive(job) {
  return job.status === "running" || job.status === "queued";
}

export class JobFeed {
  #seq = 0;
  #asked = 0;
  #wait = SOONEST_MS;
  #stream = new AbortController();
  #rest = new AbortController();
  #refreshSoon = batched(1000, () => this.#refresh().catch(() => {}));

  /** @param {Job} job @param {Listener} listener @param {AbortSignal} signal */
  constructor(job, listener, signal) {
    this.job = job;
    this.listener = listener;
    this.signal = signal;
    signal.addEventListener("abort", () => this.#stream.abort());
    document.addEventListener("visibilitychange", () => {
      this.#stream.abort();
      this.hurry();
    }, {signal});
  }

  /** Says that the job is about to change. */
  hurry() {
    this.#wait = SOONEST_MS;
    this.#rest.abort();
    this.#refreshSoon();
  }

  async run() {
    while (!this.signal.aborted) {
      this.#rest = new AbortController();
      try {
        await this.#round();
      } catch (error) {
        if (hasStatus(error, 403, 404)) return this.listener.gone(error);
        this.listener.connection(false);
      }
      const wait = this.#wait;
      this.#wait = Math.min(wait * 2, LATEST_MS);
      await pause(wait, this.signal, this.#rest.signal);
    }
  }

  async #round() {
    if (this.#seq) await this.#refresh();
    if (isActive(this.job) || this.job.seq > this.#seq || !this.#seq) {
      await this.#read().finally(() => this.listener.text(null));
      await this.#refresh();
    }
    this.listener.connection(true);
  }

  async #refresh() {
    const mine = ++this.#asked;
    const job = await (await jobRequest(this.job, "GET", "", {signal: this.signal})).json();
    if (mine === this.#asked) this.listener.job((this.job = job));
  }

  async #read() {
    const stream = (this.#stream = new AbortController());
    const query = {after: this.#seq, follow: !document.hidden, live: !document.hidden};
    let watchdog = 0;
    // A connection that died in a laptop's sleep never says so.
    const alive = () => {
      clearTimeout(watchdog);
      watchdog = setTimeout(() => stream.abort(), SILENCE_MS);
    };
    try {
      alive();
      const response = await jobRequest(this.job, "GET", "/events", {query, signal: stream.signal});
      this.listener.connection(true);
      await readEvents(response, (name, data) => this.#take(name, data), alive);
    } catch (error) {
      if (!stream.signal.aborted) throw error;
    } finally {
      clearTimeout(watchdog);
      stream.abort();
    }
  }

  /** @param {string} name @param {string} data */
  #take(name, data) {
    const value = JSON.parse(data);
    if (name === "text") this.listener.text(value.text);
    else if (name === "trouble") this.listener.text(null);
    else if (value.seq > this.#seq) {
      this.#seq = value.seq;
      if (!document.hidden) this.#wait = SOONEST_MS;
      this.listener.event(value);
      this.#refreshSoon();
    }
  }
}
