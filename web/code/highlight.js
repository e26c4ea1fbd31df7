// Syntax colours. Code is drawn plain at once, and coloured when the worker has answered.
import {fill, h} from "../dom.js";

const WORKER = "assets/code/highlight_worker.js";
const TIMEOUT_MS = 10000;
const MAX_BLOCK_LENGTH = 50000;
/** Extensions and file names that are not themselves Prism's name for their language. */
const SUFFIXES = {
  bash: "zsh bashrc",
  cmake: "cmakelists.txt",
  cpp: "h cc cxx hh hpp hxx cu c++",
  docker: "containerfile",
  elixir: "ex exs",
  erlang: "erl",
  hcl: "tf tfvars",
  ini: "cfg service",
  javascript: "mjs cjs",
  json: "jsonl jsonc",
  makefile: "mk gnumakefile",
  markup: "htm vue svelte",
  objectivec: "m mm",
  ocaml: "ml mli",
  perl: "pl pm",
  powershell: "ps1",
  protobuf: "proto",
  python: "pyi",
  ruby: "gemfile rakefile",
  rust: "rs",
  typescript: "mts cts",
};
const LANGUAGES = new Map(Object.entries(SUFFIXES).flatMap(
  ([language, suffixes]) => suffixes.split(" ").map((suffix) => [suffix, language])));

let workerUrl = WORKER;
/** @type {(() => Promise<string | null>) | null} */
let workerSource = null;

// The page's policy wants a worker's address to come from a function like this one.
const workerPolicy = /** @type {any} */ (window).trustedTypes?.createPolicy(
  "highlighter", {createScriptURL: () => workerUrl});

/** @type {Worker | null} */
let worker = null;
/** @type {Promise<unknown>} */
let queue = Promise.resolve();

/**
 * For a page that is one file, and so holds the worker's script itself.
 * @param {() => Promise<string | null>} read
 */
export function useWorkerSource(read) {
  workerSource = read;
}

/** @param {string} path */
export function languageOf(path) {
  const name = path.slice(path.lastIndexOf("/") + 1).toLowerCase();
  const suffix = name.slice(name.lastIndexOf(".") + 1);
  return LANGUAGES.get(name) ?? LANGUAGES.get(suffix) ?? suffix;
}

/** @param {string} language @param {string[]} texts @returns {Promise<Token[][][] | null>} */
async function askWorker(language, texts) {
  if (workerSource && workerUrl === WORKER) {
    const script = new Blob([(await workerSource()) ?? ""], {type: "text/javascript"});
    workerUrl = URL.createObjectURL(script);
  }
  // A page that was opened from a file cannot start a module as a worker.
  const type = workerSource ? "classic" : "module";
  worker ??= new Worker(workerPolicy?.createScriptURL("") ?? workerUrl, {type});
  const asked = worker;
  return new Promise((resolve) => {
    const giveUp = () => {
      clearTimeout(timer);
      asked.terminate();
      worker = null;
      resolve(null);
    };
    const timer = setTimeout(giveUp, TIMEOUT_MS);
    asked.onerror = () => {
      giveUp();
      return true;
    };
    asked.onmessage = ({data}) => {
      clearTimeout(timer);
      resolve(data);
    };
    asked.postMessage({language, texts});
  });
}

/**
 * Returns the tokens of each line of each text, or null if they stay plain.
 * @param {string} language @param {string[]} texts
 */
export function tokenize(language, texts) {
  const answer = queue.then(() => askWorker(language, texts));
  queue = answer;
  return answer;
}

/**
 * Draws the part of a line from `from` up to `to`.
 * @param {string} text @param {Token[]} [tokens] @returns {Child[]}
 */
export function coloured(text, tokens, from = 0, to = text.length) {
  if (!tokens) return [text.slice(from, to)];
  let at = 0;
  return tokens.map(([length, name]) => {
    const piece = text.slice(Math.max(at, from), Math.min(at + length, to));
    at += length;
    return piece && name ? h("span", `code-${name}`, piece) : piece;
  });
}

/**
 * Colours the fenced code in rendered Markdown.
 * @param {HTMLElement} element
 */
export function colourBlocks(element) {
  for (const block of element.querySelectorAll("pre")) {
    const text = block.textContent ?? "", {language} = block.dataset;
    if (!language || text.length > MAX_BLOCK_LENGTH) continue;
    tokenize(languageOf(language), [text]).then((answer) => {
      if (!answer) return;
      const lines = text.split("\n").map((line, i) => coloured(line, answer[0][i]));
      fill(block, lines.flatMap((line, i) => (i ? ["\n", ...line] : line)));
    });
  }
  return element;
}
