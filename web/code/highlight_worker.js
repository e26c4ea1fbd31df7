// Splits code into tokens with Prism. It runs in a worker, since a grammar can take very long.
// @ts-ignore: the build makes this file.
import "../lib/prism.js";

/** Prism's token types, by the class that colours them. "" resets the colour of a parent. */
const CLASSES = {
  comment: "comment prolog doctype cdata shebang",
  keyword: "keyword atrule important directive directive-hash instruction",
  string: "string char regex attr-value url template-string heredoc",
  constant: "number boolean constant symbol property attr-name key entity builtin",
  name: "function title macro decorator annotation attribute target",
  type: "class-name namespace variable",
  tag: "tag selector table",
  "": "interpolation script style expression",
};
const CLASS_OF = new Map(
  Object.entries(CLASSES).flatMap(([name, types]) => types.split(" ").map((type) => [type, name])));

/** @typedef {string | {type: string, alias?: string | string[], content: Tree} | TreeList} Tree */
/** @typedef {Tree[]} TreeList */

/** @param {Tree} tree @param {string} inherited @param {Token[][]} lines */
function flatten(tree, inherited, lines) {
  if (Array.isArray(tree)) {
    for (const child of tree) flatten(child, inherited, lines);
  } else if (typeof tree === "string") {
    tree.split("\n").forEach((piece, index) => {
      if (index) lines.push([]);
      const line = lines[lines.length - 1], last = line.at(-1);
      if (last?.[1] === inherited) last[0] += piece.length;
      else if (piece) line.push([piece.length, inherited]);
    });
  } else {
    const type = [tree.type, tree.alias ?? []].flat().find((each) => CLASS_OF.has(each));
    flatten(tree.content, CLASS_OF.get(type ?? "") ?? inherited, lines);
  }
  return lines;
}

addEventListener("message", ({data: {language, texts}}) => {
  const prism = /** @type {any} */ (self).Prism;
  const grammar = prism && Object.hasOwn(prism.languages, language) && prism.languages[language];
  /** @param {string} text */
  const split = (text) => flatten(prism.tokenize(text, grammar), "", [[]]);
  postMessage(typeof grammar === "object" ? texts.map(split) : null);
});
