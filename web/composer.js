// The text box for sending a message to a job.
import {jobPost} from "./api.js";
import {form, submit} from "./controls.js";
import {h} from "./dom.js";
import {drafts, withDraft} from "./drafts.js";
import {ImagePicker} from "./images.js";
import {toast} from "./states.js";

/** @param {JobName} job @param {() => void} sent @param {AbortSignal} signal */
export function composer(job, sent, signal) {
  const draft = `message ${job.owner} ${job.id}`;
  const text = withDraft(draft, h("textarea", {
    name: "message",
    rows: 1,
    required: true,
    "aria-label": "Message to the agent",
    "data-key": "m"
  }));
  const picker = new ImagePicker(text, signal);
  const send = async () => {
    const message = text.value;
    await picker.sendWith((images) => jobPost(job, "messages", {text: message, images}));
    if (text.value === message) {
      text.value = "";
      drafts.drop(draft);
    }
    toast("Sent.");
    sent();
  };
  return {
    element:
      form("composer", send, picker.element, h("div", "row", text, picker.button, submit("Send"))),
    /** @param {boolean} active */
    setActive(active) {
      text.placeholder = active ? "Steer the agent" : "Ask for more";
    },
  };
}
