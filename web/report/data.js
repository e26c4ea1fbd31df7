// Reads the data that is embedded in the report.

/** @param {string} id */
export function embedded(id) {
  return JSON.parse(document.getElementById(id)?.textContent ?? "null");
}

/** @type {Overview} */
export const overview = embedded("overview");

/** @type {Trial[]} sorted by run, task and sample */
export const trials =
  embedded("trials").map((/** @type {any[]} */ row, /** @type {number} */ index) => {
    const [id, run, task, sample, reward, usd, tokens, seconds, cause] = row;
    return {index, id, run, task, sample, reward, usd, tokens, seconds, cause};
  });

/** @type {Trial[][][]} the samples, by task and then by run */
export const cells = overview.tasks.map(() => overview.runs.map(() => []));
for (const trial of trials) cells[trial.task][trial.run].push(trial);

/** The script runs before the browser has read the trials' blocks. */
export const allRead = new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));

/** @param {string} id of a compressed block @returns {Promise<string | null>} */
export async function unpack(id) {
  const digits = document.getElementById(id)?.textContent;
  if (!digits) return null;
  const packed = new Blob([Uint8Array.from(atob(digits), (byte) => byte.charCodeAt(0))]);
  const inflate = new /** @type {any} */ (window).DecompressionStream("deflate");
  return new Response(/** @type {any} */ (packed.stream()).pipeThrough(inflate)).text();
}

/**
 * Averages a figure over the trials that have a reward. Returns null if there are none, or if the
 * figure is unknown for one.
 * @param {Trial[]} some @param {"reward" | "usd" | "tokens" | "seconds"} figure
 */
export function gradedMean(some, figure) {
  const values = some.filter(({reward}) => reward !== null).map((trial) => trial[figure] ?? NaN);
  const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
  return Number.isNaN(mean) ? null : mean;
}
