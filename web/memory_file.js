// One memory, or one file of a skill: its text, its editor or its history.
import {post} from "./api.js";
import {button, facts, saveAs, tab} from "./controls.js";
import {ask} from "./dialog.js";
import {fill, h} from "./dom.js";
import {drafts} from "./drafts.js";
import {bytes} from "./format.js";
import {markdown} from "./markdown.js";
import {editor} from "./memory_editor.js";
import {byline, historyOf} from "./memory_history.js";
import {deleteFile, readFile} from "./memory_store.js";
import {fileLink, go, link} from "./router.js";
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

/** @param {{jobs: string[], other_jobs: number, kept: number}} outcome */
function whatIsLeft({jobs, other_jobs, kept}) {
  return [
    jobs.length && `These jobs used it, and their logs hold that text: ${jobs.join(", ")}.`,
    other_jobs && `The logs of ${other_jobs} jobs of other users hold its text.`,
    kept &&
      `The content of ${kept} versions stays, since another memory or a job has the same file.`,
  ].filter(Boolean);
}

/** @param {string} path @param {HTMLElement} view */
function askToErase(path, view) {
  const work = async () => {
    const left = whatIsLeft(await post("memories/erase", {path}));
    drafts.drop(`file ${path}`);
    toast("The file is erased.");
    if (!left.length) return go(link(path.startsWith("/memories") ? "memory" : "skills"));
    fill(view, h("h2", "", `${path} is erased`),
      h("p", {class: "notice warn", role: "alert"}, left.join(" "),
        " To remove that too, remove those jobs, then have the operator run reins gc."));
  };
  ask({title: "Erase this file permanently?", verb: "Erase the file", danger: true, work},
    h("p", "",
      "Its versions in every project and its proposals are erased, and cannot be restored."));
}

/**
 * @param {string} path @param {MemoryFile | undefined} file undefined: it is new, or deleted
 * @param {boolean} writable @param {string | null} wanted the tab
 */
export function fileView(path, file, writable, wanted) {
  /** @type {"text" | "edit" | "history"} */
  let shown = "text";
  if (wanted === "edit" && writable) shown = "edit";
  else if (wanted === "history" || !file) shown = "history";
  const body = h("div", "stack");
  const draw = {
    text: () => contentOf(path),
    edit: () => editor(path),
    history: () => historyOf(path, writable)
  };
  load(body, draw[shown]).then(() => body.querySelector("textarea")?.focus());
  const download = async () =>
    saveAs(path.slice(path.lastIndexOf("/") + 1), (await readFile(path)).blob);
  const view = h("section", "document stack");
  fill(view,
    h("div", "row",
      h("div", "grow", h("h2", "", path),
        file ? facts(`version ${file.version}`, ...byline(file), bytes(file.size), file.project)
             : facts("There is no such file now")),
      file && button("Download", download),
      file && writable && button("Delete", () => askToDelete(file)),
      writable && shown !== "edit" && button("Erase", () => askToErase(path, view))),
    h("nav", {class: "tabs ruled", "aria-label": "Views of the file"},
      file && tab("Text", fileLink(path), shown === "text"),
      writable && tab("Edit", fileLink(path, {tab: "edit"}), shown === "edit"),
      tab("History", fileLink(path, {tab: "history"}), shown === "history")),
    body);
  return view;
}
