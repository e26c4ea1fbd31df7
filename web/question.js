// The panels for a question that the agent asks, and for a plan that it proposes.
import {colourBlocks} from "./code/highlight.js";
import {button, form, submit} from "./controls.js";
import {h} from "./dom.js";
import {markdown} from "./markdown.js";

/**
 * @typedef {object} Reply how the person answers
 * @property {HTMLTextAreaElement} text
 * @property {(verb: "approve" | "deny", said: string) => Promise<void>} send
 */

/** @param {unknown} text */
function said(text) {
  return colourBlocks(h("div", {class: "said", tabindex: 0}, markdown(String(text))));
}

/** @param {Record<string, unknown>} args @param {Reply | null} reply @returns {Child[]} */
export function questionParts({question, options}, reply) {
  const head = [h("strong", "", "The agent asks"), said(question)];
  const choices = Array.isArray(options) ? options.map(String) : [];
  if (!reply) return [...head, h("ul", "", choices.map((choice) => h("li", "", choice)))];
  const {text, send} = reply;
  const answer = (/** @type {string} */ words) => send("approve", words);
  text.placeholder = choices.length ? "Or give another answer" : "Your answer";
  text.required = true;
  return [
    ...head, h("div", "row options", choices.map((choice) => button(choice, () => answer(choice)))),
    form("stack", () => answer(text.value),
      h("div", "row end", text, button("Let it decide", () => send("deny", text.value)),
        submit("Answer")))
  ];
}

/** @param {Record<string, unknown>} args @param {Reply | null} reply @returns {Child[]} */
export function planParts({plan}, reply) {
  const head = [h("strong", "", "The agent proposes this plan"), said(plan)];
  if (!reply) return head;
  const {text, send} = reply;
  text.placeholder = "What should change?";
  text.required = true;
  return [
    ...head,
    form("stack", () => send("deny", text.value),
      h("div", "row end", text, submit("Ask for changes", ""),
        button("Accept the plan", () => send("approve", text.value), "primary")))
  ];
}
