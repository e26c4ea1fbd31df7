// Timers that end with the page that set them.

/**
 * Waits, but no longer than any of the signals lives.
 * @param {number} ms @param {...AbortSignal} signals
 */
export function pause(ms, ...signals) {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      for (const signal of signals) signal.removeEventListener("abort", end);
      resolve(undefined);
    };
    const timer = setTimeout(end, signals.some((signal) => signal.aborted) ? 0 : ms);
    for (const signal of signals) signal.addEventListener("abort", end);
  });
}

/**
 * Repeats `work` while the tab is in view. A round that fails is skipped.
 * @param {number} ms @param {AbortSignal} signal @param {() => Promise<unknown>} work
 */
export async function poll(ms, signal, work) {
  for (await pause(ms, signal); !signal.aborted; await pause(ms, signal)) {
    if (!document.hidden) await work().catch(() => {});
  }
}

/**
 * Gives a function whose calls within `ms` lead to one run of `work`.
 * @param {number} ms @param {() => void} work
 */
export function batched(ms, work) {
  let due = false;
  return () => {
    if (due) return;
    due = true;
    setTimeout(() => {
      due = false;
      work();
    }, ms);
  };
}
