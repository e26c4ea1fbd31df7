// Formats numbers, times and names for display.

const COMPACT = new Intl.NumberFormat("en", {notation: "compact", maximumFractionDigits: 1});
const WHOLE = new Intl.NumberFormat("en");
const CENTS = new Intl.NumberFormat("en", {style: "currency", currency: "USD"});
const MILLS =
  new Intl.NumberFormat("en", {style: "currency", currency: "USD", maximumFractionDigits: 3});
const DATE = new Intl.DateTimeFormat(undefined, {dateStyle: "medium"});
const MOMENT = new Intl.DateTimeFormat(undefined, {dateStyle: "medium", timeStyle: "medium"});

export const compact = COMPACT.format;
export const whole = WHOLE.format;

/** @param {number} count @param {string} noun */
export function plural(count, noun) {
  return `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number | null | undefined} usd null: the model has no price */
export function dollars(usd) {
  if (usd == null) return "–";
  if (usd > 0 && usd < 0.001) return "<$0.001";
  return (usd < 0.1 ? MILLS : CENTS).format(usd);
}

/** @param {number} size */
export function bytes(size) {
  if (size < 1024) return `${size} B`;
  if (size < 2 ** 20) return `${(size / 1024).toFixed(1)} KiB`;
  if (size < 2 ** 30) return `${(size / 2 ** 20).toFixed(1)} MiB`;
  return `${(size / 2 ** 30).toFixed(1)} GiB`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 10) return `${seconds.toFixed(1)} s`;
  if (seconds < 60) return `${Math.floor(seconds)} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** @param {number} seconds shown as 1:05 or 1:02:05 */
export function stopwatch(seconds) {
  const minutes = Math.floor(seconds / 60);
  const padded = (/** @type {number} */ count) => String(Math.floor(count) % 60).padStart(2, "0");
  const front = minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${padded(minutes)}`;
  return `${front}:${padded(seconds)}`;
}

/** @param {number} time seconds since 1970 */
export function moment(time) {
  return MOMENT.format(time * 1000);
}

/** @param {number} time seconds since 1970 */
export function ago(time) {
  const minutes = Math.floor((Date.now() / 1000 - time) / 60);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  if (minutes < 7 * 24 * 60) return `${plural(Math.floor(minutes / 1440), "day")} ago`;
  return DATE.format(time * 1000);
}

/** @param {string} text */
export function oneLine(text, max = 200) {
  const line = text.slice(0, max * 4).trim().replace(/\s+/g, " ");
  return line.length > max ? `${line.slice(0, max)}…` : line;
}

/**
 * Parses JSON so that JSON.stringify reproduces long numbers exactly. An id may have more digits
 * than a JavaScript number can hold.
 * @param {string} text @returns {any}
 */
export function parseExactly(text) {
  const json = /** @type {any} */ (JSON);
  /** @param {string} _ @param {unknown} value @param {{source: string}} [context] */
  const keepDigits = (_, value, context) =>
    typeof value === "number" && context && context.source.length > 15
    ? json.rawJSON(context.source)
    : value;
  return json.parse(text, keepDigits);
}

/** @param {JobBrief} job a session of the Managed Agents API has no task at first */
export function taskOf(job) {
  return job.task || "No message yet";
}
