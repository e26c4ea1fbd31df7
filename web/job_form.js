// Starts a job, on one of the server's projects if its agent needs one.
import {get, post} from "./api.js";
import {field, fold, form, select, submit} from "./controls.js";
import {fill, h, setTitle} from "./dom.js";
import {drafts, withDraft} from "./drafts.js";
import {ImagePicker} from "./images.js";
import {go, jobLink} from "./router.js";
import {empty, load} from "./states.js";

const LAST_PROJECT = `reins.project:${location.pathname}`;

/** @param {string} name @param {string} placeholder */
function text(name, placeholder) {
  return h(
    "input", {name, placeholder, autocomplete: "off", autocapitalize: "off", spellcheck: "false"});
}

/** @param {Me} me @param {AbortSignal} signal */
function taskForm(me, signal) {
  const task = h("textarea", {
    name: "task",
    rows: 8,
    required: true,
    placeholder: "What should be done, and how will the agent know that it is finished?"
  });
  const picker = new ImagePicker(task, signal);
  const project = select("project", me.projects, localStorage.getItem(LAST_PROJECT));
  const agent = select("agent", []), model = select("model", []);
  /** @param {HTMLSelectElement} list @param {(string | [string, string])[]} options */
  const offer = (list, options) => fill(list, [...select("", options, list.value).children]);
  const fitProject = () => {
    const limits = new Map(Object.entries(me.project_limits)).get(project.value);
    const agents = limits?.agents ?? me.agents;
    /** @type {[string, string][]} */
    const usual = agents.includes("default") ? [["", "The default"]] : [];
    const others = me.agents.filter((name) => me.agents_without_project.includes(name) ||
        (project.value && agents.includes(name)));
    offer(agent, project.value ? [...usual, ...others] : others);
    // A disabled field is not sent.
    project.disabled = me.agents_without_project.includes(agent.value || "default");
    const models = (!project.disabled && limits?.models) || me.models;
    offer(model, [["", "The agent's"], ...models]);
  };
  agent.addEventListener("change", fitProject);
  project.addEventListener("change", fitProject);
  fitProject();
  const begin = async () => {
    const given = [...new FormData(element)].filter(([, value]) => String(value).trim());
    const request = Object.fromEntries(given);
    const job = await picker.sendWith((images) => post("jobs", {...request, images}));
    if (request.project) localStorage.setItem(LAST_PROJECT, String(request.project));
    drafts.drop("task");
    go(jobLink(job));
  };
  const element = form("card stack", begin, field("Task", withDraft("task", task)), picker.element,
    h("div", "row", picker.button, h("small", "hint", "or paste or drop a screenshot")),
    h("div", "columns", field("Project", project), field("Agent", agent), field("Model", model),
      me.groups.length > 0 && field("Share with", select("share", [["", "Nobody"], ...me.groups]))),
    fold("plain", ["More options"],
      () => h("div", "columns", field("Branch, tag or commit", text("ref", "The project's")),
        field("Check command", text("check", "Runs after the project's")),
        field("Id", text("id", "Generated if empty")))),
    h("div", "row end", h("small", "hint", "Ctrl+Enter"), submit("Start the job")));
  return element;
}

/** @param {Page} page */
export async function jobForm({root, signal}) {
  const place = h("div");
  setTitle("New job");
  root.classList.add("narrow");
  fill(root, h("h1", "", "New job"), place);
  await load(place, async () => {
    /** @type {Me} */
    const me = await get("me", {signal});
    return me.projects.length || me.agents_without_project.length
      ? taskForm(me, signal)
      : empty("You have no access to any project",
          "Ask for one in the server's config, or send a folder of your own:",
          h("code", "",
            `reins run "TASK" -C DIR --server ${new URL(".", location.href).href.slice(0, -1)}`));
  });
  place.querySelector("textarea")?.focus();
}
