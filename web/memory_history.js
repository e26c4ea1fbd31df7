// Every version of a file, with what it changed.
import {get, post} from "./api.js";
import {button, facts, fold, inBatches, when} from "./controls.js";
import {diffRows} from "./code/diff_view.js";
import {h} from "./dom.js";
import {compareTexts} from "./code/line_diff.js";
import {readFile} from "./memory_store.js";
import {fileLink, go, jobLink, jobOfKey, projectOf} from "./router.js";
import {empty, load, toast} from "./states.js";

/**
 * Who wrote something, when, and in which job.
 * @param {Omit<Stamp, "version">} stamp @returns {Child[]}
 */
export function byline({author, job, time}) {
  const name = job && jobOfKey(job);
  return [
    author,
    name && h("a", {href: jobLink({id: name.id, owner: name.owner ?? author})}, `job ${name.id}`),
    when(time)
  ];
}

/** @param {string} path @param {Version | undefined} version */
async function textAt(path, version) {
  return !version || version.deleted ? "" : (await readFile(path, version.version)).text;
}

/** @param {string} path @param {Version} version @param {Version | undefined} previous */
function changeOf(path, version, previous) {
  const place = h("div");
  load(place, async () => {
    const [before, after] = await Promise.all([textAt(path, previous), textAt(path, version)]);
    if (before === null || after === null) return h("p", "output muted", "This is not text.");
    return diffRows(compareTexts(before, after));
  });
  return place;
}

/** @param {string} path @param {number} version */
function restoreButton(path, version) {
  return h("div", "row end output", button(`Restore version ${version}`, async () => {
    await post("memories/restore", {path, version});
    toast(`Version ${version} is restored.`);
    go(fileLink(path));
  }));
}

/** @param {string} path @param {boolean} writable */
export async function historyOf(path, writable) {
  /** @type {{versions: Version[]}} */
  const {versions} = await get("memories/log", {query: {path, project: projectOf(path)}});
  if (!versions.length) return empty("This file has no history");
  return inBatches(h("div", "stack"), [...versions.keys()], 50, "versions", (i) => {
    const version = versions[i];
    const summary = [
      h("b", "", `Version ${version.version}`), version.deleted && h("span", "tag", "deleted"),
      facts(...byline(version), version.project)
    ];
    return fold("file", summary,
      () => [changeOf(path, version, versions[i + 1]),
        writable && i > 0 && !version.deleted && restoreButton(path, version.version),
    ],
      i === 0);
  });
}
