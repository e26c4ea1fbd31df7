// Reads and writes memories and the files of skills.
import {request} from "./api.js";
import {projectOf} from "./router.js";

/**
 * @typedef {{blob: Blob, text: string | null, version: number}} Content `text` is null if it is binary
 */

/** @param {Blob} blob */
async function textOf(blob) {
  try {
    const text =
      new TextDecoder("utf-8", {fatal: true, ignoreBOM: true}).decode(await blob.arrayBuffer());
    return text.includes("\0") ? null : text;
  } catch {
    return null;
  }
}

/** @param {string} path @param {number} [version] @returns {Promise<Content>} */
export async function readFile(path, version) {
  const query = {path, version, project: projectOf(path)};
  const response = await request("GET", "memories/file", {query});
  const blob = await response.blob();
  return {
    blob,
    text: await textOf(blob),
    version: Number(/\d+/.exec(response.headers.get("ETag") ?? ""))
  };
}

/**
 * @param {string} path
 * @param {string} text
 * @param {number} version the one that it replaces; 0: none
 */
export function writeFile(path, text, version) {
  const body = new Blob([text], {type: "application/octet-stream"});
  const query = {path, if_version: version, project: projectOf(path)};
  return request("PUT", "memories/file", {query, body});
}

/** @param {string} path @param {number} version */
export function deleteFile(path, version) {
  const query = {path, if_version: version, project: projectOf(path)};
  return request("DELETE", "memories/file", {query});
}
