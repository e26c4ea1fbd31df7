// A modal confirmation dialog. If its action fails, it stays open and shows the error.
import {button, form, submit} from "./controls.js";
import {h} from "./dom.js";

/**
 * @param {{title: string, verb: string, danger?: boolean, work: () => unknown}} question
 * @param {...Child} body
 */
export function ask({title, verb, danger, work}, ...body) {
  const close = () => dialog.close();
  const confirm = async () => {
    await work();
    close();
  };
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", {"aria-label": title},
    form("stack", confirm, h("h2", "", title), body,
      h("div", "row end", button("Close", close), submit(verb, danger ? "danger" : "primary"))));
  dialog.addEventListener("close", () => dialog.remove());
  addEventListener("hashchange", close, {once: true});
  document.body.append(dialog);
  dialog.showModal();
}
