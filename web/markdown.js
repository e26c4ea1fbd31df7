// The part of Markdown that models write, as elements. HTML and images in it stay text.
import {h} from "./dom.js";

const MAX_MARKDOWN_LENGTH = 100000;
const FENCE = /^\s*(`{3,}|~{3,})[^`]*$/;
const HEADING = /^#{1,6} +(.*)/;
const ITEM = /^( *)(?:[-*+]|(\d{1,9})[.)]) +(.*)/;
const TABLE_RULE = /^\|[ :|-]+$/;
// The bounds keep a line of unmatched marks from taking quadratic time.
const SPAN =
  /`([^`\n]{1,500})`|\*\*([^\n]{1,500}?)\*\*|(?<!!)\[([^[\]\n]{1,200})\]\((https?:\/\/[^\s)]{1,1000})\)/g;

/** @param {string} text @returns {Child[]} */
export function spans(text) {
  const made = [];
  let at = 0;
  for (const match of text.matchAll(SPAN)) {
    const [all, code, bold, label, href] = match;
    made.push(text.slice(at, match.index));
    if (code) made.push(h("code", "", code));
    else if (bold) made.push(h("strong", "", spans(bold)));
    else
      made.push(h("a", {href, title: href, target: "_blank", rel: "noopener noreferrer"}, label));
    at = (match.index ?? 0) + all.length;
  }
  return [...made, text.slice(at)];
}

/** @param {string[]} lines */
function list(lines) {
  const [, indent, start] = ITEM.exec(lines[0]) ?? [];
  /** @type {string[][]} */
  const items = [];
  for (const line of lines) {
    const item = ITEM.exec(line);
    if (item && item[1].length <= indent.length) items.push([item[3]]);
    else items.at(-1)?.push(line);
  }
  return h(start ? "ol" : "ul", {start},
    items.map(([first, ...rest]) => h("li", "", spans(first), blocks(rest))));
}

/** @param {string[]} lines */
function table([head, , ...rows]) {
  /** @param {string} line @param {"th" | "td"} tag */
  const row = (line, tag) => h("tr", "",
    line.trim()
      .replace(/^\||\|$/g, "")
      .split(/(?<!\\)\|/)
      .map((cell) => h(tag, "", spans(cell.trim().replaceAll("\\|", "|")))));
  return h("div", "scrolls",
    h("table", "", h("thead", "", row(head, "th")),
      h("tbody", "", rows.map((line) => row(line, "td")))));
}

/** @param {string[]} lines @returns {HTMLElement[]} */
function blocks(lines) {
  const made = [];
  let at = 0;
  /**
   * Consumes the current line and the following lines that belong to the same block.
   * @param {(line: string) => unknown} belongs
   */
  const take = (belongs) => {
    const from = at++;
    while (at < lines.length && belongs(lines[at])) at++;
    return lines.slice(from, at);
  };
  while (at < lines.length) {
    const line = lines[at], fence = FENCE.exec(line)?.[1];
    if (!line.trim()) at++;
    else if (fence) {
      const [, ...code] = take((next) => !next.trim().startsWith(fence));
      made.push(h("pre", {"data-language": /[\w+]+/.exec(line)?.[0]}, code.join("\n")));
      at++;
    } else if (HEADING.test(line))
      made.push(h("h3", "", spans(lines[at++].replace(HEADING, "$1"))));
    else if (ITEM.test(line))
      made.push(list(take((next) => !FENCE.test(next) && (ITEM.test(next) || /^ +\S/.test(next)))));
    else if (line[0] === "|" && TABLE_RULE.test(lines[at + 1] ?? ""))
      made.push(table(take((next) => next[0] === "|")));
    else {
      const text = take((next) => next.trim() && next[0] !== "|" &&
          ![FENCE, HEADING, ITEM].some((start) => start.test(next)));
      made.push(h("p", "", spans(text.join("\n"))));
    }
  }
  return made;
}

/** @param {string} text */
export function markdown(text) {
  return text.length > MAX_MARKDOWN_LENGTH ? [h("p", "", text)] : blocks(text.split(/\r?\n/));
}
