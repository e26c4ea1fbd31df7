// The bar that counts unsent comments, and the dialog that sends them as one message.
import {jobPost} from "../api.js";
import {button, field} from "../controls.js";
import {ask} from "../dialog.js";
import {h, refill} from "../dom.js";
import {drafts, withDraft} from "../drafts.js";
import {plural} from "../format.js";
import {toast} from "../states.js";
import {quotedCode} from "./comment_card.js";
import {placeOf, reviewMessage} from "./review.js";

/** @typedef {import("./review.js").Review} Review */

/** @param {JobName} job @param {Review} review @param {() => void} sent */
function askToSend(job, review, sent) {
  const comments = review.comments.map((comment) => ({...comment}));
  const summary =
    withDraft(review.name, h("textarea", {name: "summary", rows: 2, autofocus: true}));
  const work = async () => {
    await jobPost(job, "messages", {text: reviewMessage(summary.value, comments)});
    review.drop(comments);
    drafts.drop(review.name);
    toast(`Sent ${plural(comments.length, "comment")}.`);
    sent();
  };
  ask({title: `Send ${plural(comments.length, "comment")}`, verb: "Send to the agent", work},
    h("ul", "review-list",
      comments.map((comment) => h("li", "", h("code", "", placeOf(comment)), quotedCode(comment),
                     h("p", "text", comment.text)))),
    field("Anything about the whole change?", summary));
}

/** @param {Review} review */
function askToDiscard(review) {
  const comments = review.comments.map((comment) => ({...comment}));
  const title = `Discard ${plural(comments.length, "comment")}?`;
  ask({title, verb: "Discard them", danger: true, work: () => review.drop(comments)},
    h("p", "", "They have not been sent to the agent."));
}

/** @param {JobName} job @param {Review} review @param {() => void} sent */
export function reviewBar(job, review, sent) {
  const element = h("div", "review-bar");
  const draw = () => {
    const count = review.comments.length;
    refill(element,
      count > 0 &&
        h("p", "notice", h("span", "grow", plural(count, "unsent comment")),
          button("Discard", () => askToDiscard(review), "quiet"),
          button("Finish review", () => askToSend(job, review, sent), "primary")));
  };
  review.addEventListener("change", draw);
  draw();
  return element;
}
