// Follows one job across outages. Delivers its state, and each event once and in order.
//
// A stream ends when the job ends or when the connection drops, and the two look the same. So the
// job is fetched after each stream, and the next stream starts after the last event seen. An
// inactive job is polled, since anyone may resume it. A job in a hidden tab is polled too, because
// a browser allows only six connections to a server and each stream holds one.
import {hasStatus, jobRequest} from "./api.js";
import {readEvents} from "./sse.js";
import {batched, pause} from "./waiting.js";

const IDLE_TIMEOUT_MS = 60000;
const MIN_POLL_MS = 250;
const MAX_POLL_MS = 4000;

/**
 * @typedef {object} Listener
 * @property {(event: JobEvent) => void} event
 * @property {(name: string, piece: LivePiece) => void} live text, thinking or output
 * @property {() => void} interrupted the reply so far is void, and output may be repeated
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
  #lastRequest = 0;
  #wait = MIN_POLL_MS;
  #stream = new AbortController();
  #sleep = new AbortController();
  #refreshSoon = batched(1000, () => this.#refresh().catch(() => {}));

  /** @param {Job} job @param {Listener} listener @param {AbortSignal} signal */
  constructor(job, listener, signal) {
    this.job = job;
    this.listener = listener;
    this.signal = signal;
    signal.addEventListener("abort", () => this.#stream.abort());
    document.addEventListener("visibilitychange", () => {
      this.#stream.abort();
      this.pollSoon();
    }, {signal});
  }

  /** Polls again at once, because the job is about to change. */
  pollSoon() {
    this.#wait = MIN_POLL_MS;
    this.#sleep.abort();
    this.#refreshSoon();
  }

  async run() {
    while (!this.signal.aborted) {
      this.#sleep = new AbortController();
      try {
        await this.#round();
      } catch (error) {
        if (hasStatus(error, 403, 404)) return this.listener.gone(error);
        this.listener.connection(false);
      }
      const wait = this.#wait;
      this.#wait = Math.min(wait * 2, MAX_POLL_MS);
      await pause(wait, this.signal, this.#sleep.signal);
    }
  }

  async #round() {
    if (this.#seq) await this.#refresh();
    if (isActive(this.job) || this.job.seq > this.#seq || !this.#seq) {
      await this.#read().finally(() => this.listener.interrupted());
      await this.#refresh();
    }
    this.listener.connection(true);
  }

  async #refresh() {
    const mine = ++this.#lastRequest;
    const job = await (await jobRequest(this.job, "GET", "", {signal: this.signal})).json();
    if (mine !== this.#lastRequest) return;
    this.job = job;
    this.listener.job(job);
  }

  async #read() {
    const stream = new AbortController();
    this.#stream = stream;
    const query = {after: this.#seq, follow: !document.hidden, live: !document.hidden};
    let watchdog = 0;
    // A connection that died while a laptop slept reports no error, so silence ends the stream.
    const alive = () => {
      clearTimeout(watchdog);
      watchdog = setTimeout(() => stream.abort(), IDLE_TIMEOUT_MS);
    };
    try {
      alive();
      const response = await jobRequest(this.job, "GET", "/events", {query, signal: stream.signal});
      this.listener.connection(true);
      await readEvents(response, (name, data) => this.#onEvent(name, data), alive);
    } catch (error) {
      if (!stream.signal.aborted) throw error;
    } finally {
      clearTimeout(watchdog);
      stream.abort();
    }
  }

  /** @param {string} name @param {string} data */
  #onEvent(name, data) {
    const value = JSON.parse(data);
    if (["text", "thinking", "output"].includes(name)) this.listener.live(name, value);
    else if (name === "trouble") this.listener.interrupted();
    else if (value.seq > this.#seq) {
      this.#seq = value.seq;
      if (!document.hidden) this.#wait = MIN_POLL_MS;
      this.listener.event(value);
      this.#refreshSoon();
    }
  }
}
