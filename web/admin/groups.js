// Lists the groups, and changes their members.
import {get, request} from "../api.js";
import {button, field} from "../controls.js";
import {ask} from "../dialog.js";
import {fill, h} from "../dom.js";
import {go} from "../router.js";
import {empty, load} from "../states.js";

import {table, tags} from "./table.js";

/** @param {Group} [group] without one, it asks for a new group */
function askForMembers(group) {
  const before = group?.members ?? [];
  const name = h("input", {name: "name", required: true, autocomplete: "off"});
  const members = h("textarea", {name: "members", rows: 8, required: !group});
  members.value = before.join("\n");
  const work = async () => {
    const after = members.value.split(/[\s,]+/).filter(Boolean);
    const json = {
      add: after.filter((user) => !before.includes(user)),
      remove: before.filter((user) => !after.includes(user))
    };
    await request(
      "PATCH", `groups/${encodeURIComponent(group?.name ?? name.value.trim())}`, {json});
    go();
  };
  ask({title: group ? `The members of ${group.name}` : "New group", verb: "Save", work},
    !group && field("Name", name), field("Members", members, "One user on each line."));
}

/** @param {Group} group */
function cells(group) {
  return [
    h("b", "", group.name), group.members.join(", ") || "–", tags(group.projects),
    tags(group.agents), button("Edit", () => askForMembers(group))
  ];
}

/** @param {Page} page @param {HTMLElement} place */
export function groupsTab({signal}, place) {
  const list = h("div");
  fill(place,
    h("div", "row",
      h("p", "grow muted", "The server's config says which projects and agents a group may use."),
      button("New group", () => askForMembers(), "primary")),
    list);
  load(list, async () => {
    /** @type {{groups: Group[]}} */
    const {groups} = await get("groups", {signal});
    if (!groups.length) return empty("No groups yet");
    return table(["Group", "Members", "Projects", "Agents", ""], groups, "groups", cells);
  });
}
