// Parses a patch in git's format.

/** @type {Record<string, string>} */
const ESCAPES = {
  a: "\x07",
  b: "\b",
  t: "\t",
  n: "\n",
  v: "\v",
  f: "\f",
  r: "\r"
};

/** @param {string} quoted a name between git's quotes, where \NNN is a byte */
function unquote(quoted) {
  return quoted.replace(/((?:\\[0-7]{3})+)|\\(.)/g, (_, octal, escaped) => {
    if (escaped) return ESCAPES[escaped] ?? escaped;
    const digits = String(octal).split("\\").slice(1);
    return new TextDecoder().decode(Uint8Array.from(digits, (byte) => parseInt(byte, 8)));
  });
}

/**
 * The server's patches have no renames, so the two names are the same.
 * @param {string} names
 */
function pathOf(names) {
  const first = names.slice(0, (names.length - 1) / 2);
  return (first.startsWith("\"") ? unquote(first.slice(1, -1)) : first).slice("a/".length);
}

/** @param {string} line of a file's header */
function noteOf(line) {
  if (line.startsWith("new file mode ")) return line.endsWith("120000") ? "new link" : "new";
  if (line.startsWith("deleted file mode ")) return "deleted";
  if (line.startsWith("new mode ")) return `mode ${line.slice(-3)}`;
  return line === "GIT binary patch" ? "binary" : null;
}

/** @param {string} patch */
export function parsePatch(patch) {
  /** @type {FileDiff[]} */
  const files = [];
  let before = 0, after = 0;
  for (const line of patch.split("\n")) {
    const file = files[files.length - 1], text = line.slice(1);
    if (line.startsWith("diff --git ")) {
      files.push({
        path: pathOf(line.slice("diff --git ".length)),
        notes: [],
        added: 0,
        removed: 0,
        rows: []
      });
    } else if (!file) continue;
    else if (line.startsWith("@@ ")) {
      [before, after] = (/-(\d+)\S* \+(\d+)/.exec(line) ?? []).slice(1).map(Number);
      file.rows.push({kind: "hunk", text: line});
    } else if (!file.rows.length) {
      const note = noteOf(line);
      if (note) file.notes.push(note);
    } else if (line[0] === "+") {
      file.rows.push({kind: "add", text, new: after++});
      file.added++;
    } else if (line[0] === "-") {
      file.rows.push({kind: "del", text, old: before++});
      file.removed++;
    } else if (line[0] === " ") file.rows.push({kind: "same", text, old: before++, new: after++});
    else if (line[0] === "\\") file.rows.push({kind: "hunk", text: line});
  }
  return files;
}
