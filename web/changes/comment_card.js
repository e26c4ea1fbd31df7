// One unsent comment, which can be edited in place.
import {button, form, submit} from "../controls.js";
import {fill, h} from "../dom.js";
import {placeOf} from "./review.js";

/** @param {LineComment} comment */
function linesOf({first, last, removed}) {
  const noun = removed ? "Removed line" : "Line";
  return first === last ? `${noun} ${first}` : `${noun}s ${first}–${last}`;
}

/** @param {LineComment} comment */
export function quotedCode(comment) {
  return h("pre", "quote", comment.quote.join("\n"));
}

/**
 * A comment without text opens for editing.
 * @param {import("./review.js").Review} review @param {LineComment} comment
 * @param {() => void} removed
 */
export function commentCard(review, comment, removed) {
  const element = h("div", "comment");
  const heading = () => (comment.outdated ? h("code", "", placeOf(comment)) : linesOf(comment));
  /** @param {string} text */
  const save = (text) => {
    comment.text = text;
    review.save(comment);
  };

  /** @param {string} text */
  function finish(text) {
    save(text);
    if (text.trim()) show().focus();
    else {
      element.remove();
      removed();
    }
  }

  function show() {
    const editButton = button("Edit", edit, "quiet");
    fill(element,
      h("div", "row", h("small", "", heading()),
        h("span", "tag", comment.outdated ? "outdated" : "not sent"), h("span", "grow"), editButton,
        button("Delete", () => finish(""), "quiet")),
      comment.outdated && quotedCode(comment), h("p", "text", comment.text));
    return editButton;
  }

  function edit() {
    const before = comment.text;
    const text =
      h("textarea", {name: "comment", "aria-label": "Comment", placeholder: "Tell the agent"});
    text.value = before;
    text.addEventListener("input", () => save(text.value));
    text.addEventListener("keydown", ({key}) => key === "Escape" && finish(text.value));
    fill(element,
      form("stack", () => finish(text.value), h("small", "", heading()), text,
        h("div", "row end", button("Cancel", () => finish(before)),
          submit(before ? "Save" : "Add comment"))));
    queueMicrotask(() => text.focus());
  }

  if (comment.text) show();
  else edit();
  return element;
}
