// Says when a session attaches or leaves, and when plan mode starts or ends. A session repeats its
// settings with each message, so only what has changed is told.

export class SessionNotes {
  /** @type {string | undefined} */
  #attached;
  #isPlanning = false;

  /** @param {JobEvent} event @returns {string} empty if there is nothing to say */
  read({type, data}) {
    if (type === "start") this.#attached = data.settings?.attached;
    if (type === "message" && data.plan_mode !== undefined) return this.#setMode(data.plan_mode);
    if (type !== "settings") return "";
    const mode = data.mode ? this.#setMode(data.mode === "plan") : "";
    return `${this.#setSession(data)} ${mode}`.trim();
  }

  /** @param {EventData["settings"]} change */
  #setSession({attach, detach}) {
    const before = this.#attached;
    if (detach === before) this.#attached = undefined;
    if (attach) this.#attached = attach;
    if (this.#attached === before) return "";
    return this.#attached ? "A session attached, so the agent can ask questions."
                          : "The session left, so the agent asks no more questions.";
  }

  /** @param {boolean} isPlanning */
  #setMode(isPlanning) {
    if (isPlanning === this.#isPlanning) return "";
    this.#isPlanning = isPlanning;
    return isPlanning ? "Plan mode is on: the agent cannot change files."
                      : "Plan mode is off: the agent can change files.";
  }
}
