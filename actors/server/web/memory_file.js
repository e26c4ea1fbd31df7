// One memory, or one file of a skill: its text, its editor or its history.
import {button, facts, saveAs, tab} from "./controls.js";
import {ask} from "./dialog.js";
import {h} from "./dom.js";
import {bytes} from "./format.js";
import {markdown} from "./markdown.js";
import {editor} from "./memory_editor.js";
import {byline, historyOf} from "./memory_history.js";
import {deleteFile, readFile} from "./memory_store.js";
import {fileLink, go} from "./router.js";
import {empty, load, toast} from "./states.js";

/** @param {string} path */
async function contentOf(path) {
  const {text} = await readFile(path);
  if (text === null) return empty("This file is not text", "Download it to see it.");
  if (!text) return empty("This file is empty");
  if (!path.endsWith(".md")) return h("pre", "card", text);
  const [matter = "", fields] = /^---\r?\n([^]*?)\r?\n---\r?\n/.exec(text) ?? [];
  return h("div", "card said", fields && h("pre", "", fields), markdown(text.slice(matter.length)));
}

/** @param {MemoryFile} file */
function askToDelete({path, version}) {
  const work = async () => {
    await deleteFile(path, version);
    toast("The file is deleted.");
    go(fileLink(path, {tab: "history"}));
  };
  ask({title: "Delete this file?", verb: "Delete the file", danger: true, work},
    h("p", "",
      "Agents will no longer see it. Its history stays, and any version can be restored."));
}

/**
 * @param {string} path @param {MemoryFile | undefined} file undefined: it is new, or deleted
 * @param {boolean} writable @param {string | null} wanted the tab
 */
export function fileView(path, file, writable, wanted) {
  const shown = wanted === "edit" && writable ? "edit"
    : wanted === "history" || !file           ? "history"
                                              : "text";
  const body = h("div", "stack");
  const draw = {
    text: () => contentOf(path),
    edit: () => editor(path),
    history: () => historyOf(path, writable)
  };
  load(body, draw[shown]).then(() => body.querySelector("textarea")?.focus());
  const download = async () =>
    saveAs(path.slice(path.lastIndexOf("/") + 1), (await readFile(path)).blob);
  return h("section", "document stack",
    h("div", "row",
      h("div", "grow", h("h2", "", path),
        file ? facts(`version ${file.version}`, ...byline(file), bytes(file.size))
             : facts("There is no such file now")),
      file && button("Download", download),
      file && writable && button("Delete", () => askToDelete(file))),
    h("nav", {class: "tabs ruled", "aria-label": "Views of the file"},
      file && tab("Text", fileLink(path), shown === "text"),
      writable && tab("Edit", fileLink(path, {tab: "edit"}), shown === "edit"),
      tab("History", fileLink(path, {tab: "history"}), shown === "history")),
    body);
}
