// Edits a file. A save sends the version that the edit started from, so it never silently
// overwrites someone else's change.
import {hasStatus} from "./api.js";
import {button, form, submit} from "./controls.js";
import {diffRows} from "./code/diff_view.js";
import {fill, h} from "./dom.js";
import {drafts} from "./drafts.js";
import {compareTexts} from "./code/line_diff.js";
import {readFile, writeFile} from "./memory_store.js";
import {fileLink, go} from "./router.js";
import {empty, toast} from "./states.js";

/** @param {string} path @returns {Promise<{text: string | null, version: number}>} */
function readOrNew(path) {
  return readFile(path).catch((error) => {
    if (!hasStatus(error, 404)) throw error;
    return {text: "", version: 0};
  });
}

/** @param {string} path */
function template(path) {
  const skill = /([^/]+)\/SKILL\.md$/.exec(path)?.[1];
  return skill ? `---\nname: ${skill}\ndescription: What this does, and when to use it.\n---\n\n`
               : "";
}

/** @param {string} theirs @param {string} mine */
function conflictNotice(theirs, mine) {
  return [
    h("p", {class: "notice warn", role: "alert"},
      "Somebody changed this file while you were editing, so nothing was saved. " +
        "The diff below compares their text with yours. Merge what you want to keep, and save again."),
    h("div", "card flush", diffRows(compareTexts(theirs, mine))),
  ];
}

/** @param {string} path */
export async function editor(path) {
  const stored = await readOrNew(path), name = `file ${path}`;
  if (stored.text === null) return empty("This file is not text", "It cannot be edited here.");
  /** @type {{text: string, version: number} | null} */
  const draft = JSON.parse(drafts.get(name) ?? "null");
  let {version} = draft ?? stored;
  const area = h("textarea", {
    name: "content",
    class: "editor",
    rows: 18,
    spellcheck: "false",
    "aria-label": `Text of ${path}`
  });
  area.value = draft?.text ?? (version ? stored.text : template(path));
  const notices =
    h("div", "stack", draft && h("p", "notice", "This is your unsaved text from before."));
  // A textarea turns every line ending into LF.
  const ending = stored.text.includes("\r\n") && !/(?<!\r)\n/.test(stored.text) ? "\r\n" : "\n";
  const keep = () => drafts.set(name, JSON.stringify({text: area.value, version}));
  const leave = () => {
    drafts.drop(name);
    go(fileLink(path));
  };
  const save = async () => {
    const text = area.value.replaceAll("\n", ending);
    try {
      await writeFile(path, text, version);
      toast("Saved.");
      leave();
    } catch (error) {
      const theirs = hasStatus(error, 409) && (await readOrNew(path));
      if (!theirs || theirs.version === version) throw error;
      version = theirs.version;
      fill(notices, conflictNotice(theirs.text ?? "", text));
    }
  };
  area.addEventListener("input", keep);
  return form("stack", save, notices, area,
    h("div", "row end", h("small", "hint", "Ctrl+Enter"), button("Discard", leave),
      submit("Save")));
}
