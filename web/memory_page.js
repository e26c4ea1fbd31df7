// Lists the memories or the skills' files, and shows the selected file beside the list.
import {get} from "./api.js";
import {button, field, inBatches, select} from "./controls.js";
import {ask} from "./dialog.js";
import {fill, h, setTitle} from "./dom.js";
import {fileView} from "./memory_file.js";
import {fileLink, go, link} from "./router.js";
import {empty, load} from "./states.js";

const SECTIONS = {
  memory: {
    roots: ["/memories"],
    title: "Memory",
    example: "notes.md",
    none: "Nothing is remembered yet",
    about:
      "Agents note here what they learn, and read it in later jobs on the same project. You can write here too.",
  },
  skills: {
    roots: ["/my-skills", "/skills"],
    title: "Skills",
    example: "NAME/SKILL.md",
    none: "No skills yet",
    about:
      "A skill is a folder with a SKILL.md: instructions that an agent reads when a task calls for them.",
  },
};

/**
 * Returns the most specific space that contains the path.
 * @param {Space[]} spaces @param {string} path
 */
function spaceOf(spaces, path) {
  return spaces.filter((space) => path.startsWith(`${space.path}/`))
    .sort((a, b) => b.path.length - a.path.length)
    .at(0);
}

/** @param {Space[]} spaces @param {string} example */
function askForName(spaces, example) {
  const space = select("space", spaces.map(({path}) => path));
  const name = h("input", {
    name: "name",
    required: true,
    placeholder: example,
    autocomplete: "off",
    autocapitalize: "off"
  });
  const work = () => go(fileLink(`${space.value}/${name.value.trim()}`, {tab: "edit"}));
  ask({title: "New file", verb: "Write it", work}, field("Name", name), field("In", space));
}

/** @param {Space} space @param {MemoryFile[]} files @param {MemoryFile} [chosen] */
function spaceList(space, files, chosen) {
  /** @param {MemoryFile} file */
  const row = (file) => {
    const href = fileLink(file.path, {project: file.project ?? "all"});
    return h("li", "",
      h("a", {href, "aria-current": file === chosen && "page", "data-row": true},
        file.path.slice(space.path.length + 1),
        file.project && h("small", "muted", ` in ${file.project}`)));
  };
  return h("section", "",
    h("h2", "", space.name ?? space.path, space.review && h("span", "tag", "reviewed"),
      !space.writable && h("span", "tag", "read-only")),
    files.length ? inBatches(h("ul"), files, 200, "files", row) : h("p", "muted", "No files"));
}

/** @param {Space[]} stores */
function storeList(stores) {
  const row = (/** @type {Space} */ {path, name}) =>
    h("li", "", h("a", {href: link("memory", {store: path})}, name));
  return stores.length > 0 &&
    h("section", "", h("h2", "", "Memory stores"), h("ul", "", stores.map(row)));
}

/**
 * Returns the folder of the memory store that is open, if any.
 * @param {URLSearchParams} query
 */
function openStore(query) {
  return /^\/stores\/[^/]+/.exec(query.get("path") ?? query.get("store") ?? "")?.[0];
}

/** @param {Space[]} spaces @param {Space[]} stores @param {MemoryFile[]} files @param {MemoryFile} [chosen] */
function sidebar(spaces, stores, files, chosen) {
  const lists = h("div", "stack");
  const filter = h("input",
    {type: "search", placeholder: "Filter files", "aria-label": "Filter files", "data-key": "/"});
  const draw = () => {
    const matching =
      files.filter(({path}) => path.toLowerCase().includes(filter.value.toLowerCase()));
    fill(lists,
      spaces.map((space) => spaceList(
                   space, matching.filter(({path}) => spaceOf(spaces, path) === space), chosen)));
  };
  filter.addEventListener("input", draw);
  draw();
  return h("nav", {class: "files stack", "aria-label": "Files"}, filter, lists, storeList(stores));
}

/** @param {Page} page @param {keyof typeof SECTIONS} section */
export function memoryPage({root, query, signal}, section) {
  const words = SECTIONS[section], path = query.get("path");
  const heading = h("div", "row", h("h1", "grow", words.title)), body = h("div");
  setTitle(path ?? words.title);
  fill(root, heading, body);
  load(body, async () => {
    /** @returns {Promise<{files: MemoryFile[], spaces: Space[]}>} */
    const list = (/** @type {string} */ folder) => get("memories", {query: {path: folder}, signal});
    const store = openStore(query);
    const [stores, ...listings] = await Promise.all([
      section === "memory" ? list("/stores") : null, ...(store ? [store] : words.roots).map(list)
    ]);
    const files = listings.flatMap((listing) => listing.files);
    // The user's own folder comes first, so that a new file is private by default.
    const isOwn = (/** @type {Space} */ space) => Number(space.path === "/memories/me");
    const spaces =
      listings.flatMap((listing) => listing.spaces).sort((a, b) => isOwn(b) - isOwn(a));
    const writable = spaces.filter((space) => space.writable);
    if (writable.length)
      heading.append(button("New file", () => askForName(writable, words.example)));
    const project = query.get("project");
    const file =
      files
        .filter((file) => file.path === path && (!project || project === (file.project ?? "all")))
        .at(-1);
    const chosen = path
      ? fileView(path, file, spaceOf(spaces, path)?.writable ?? false, query.get("tab"))
      : empty(files.length ? "Choose a file" : words.none, words.about);
    return h("div", path ? "split chosen" : "split",
      sidebar(spaces, stores?.spaces ?? [], files, file), chosen);
  });
}
