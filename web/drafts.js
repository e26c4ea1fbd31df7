// Keeps unsent text across navigation and reloads, within one browser tab.

export const PREFIX = `reins.draft:${location.pathname}:`;

export const drafts = {
  get: (/** @type {string} */ name) => sessionStorage.getItem(PREFIX + name),
  drop: (/** @type {string} */ name) => sessionStorage.removeItem(PREFIX + name),
  /** @param {string} name @param {string} text */
  set(name, text) {
    try {
      sessionStorage.setItem(PREFIX + name, text);
    } catch {
      drafts.drop(name);  // The storage is full, and an older draft would mislead.
    }
  },
  dropAll() {
    // Reviews are kept under the same prefix, in the storage that outlives a tab.
    for (const storage of [sessionStorage, localStorage]) {
      for (const key of Object.keys(storage))
        if (key.startsWith(PREFIX)) storage.removeItem(key);
    }
  },
};

/** @param {string} name @param {HTMLTextAreaElement} area */
export function withDraft(name, area) {
  area.value = drafts.get(name) ?? "";
  area.addEventListener("input", () => drafts.set(name, area.value));
  return area;
}
