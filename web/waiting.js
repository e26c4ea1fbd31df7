// Helpers to sleep, poll and batch calls. An AbortSignal stops the first two.

/**
 * Resolves after `ms`, or as soon as any of the signals is aborted.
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
 * Repeats `work` while the tab is visible. Failures are ignored.
 * @param {number} ms @param {AbortSignal} signal @param {() => Promise<unknown>} work
 */
export async function poll(ms, signal, work) {
  for (await pause(ms, signal); !signal.aborted; await pause(ms, signal)) {
    if (!document.hidden) await work().catch(() => {});
  }
}

/**
 * Returns a function that merges all its calls within `ms` into one run of `work`.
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
