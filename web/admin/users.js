// Lists the users, and adds, changes, disables and removes them.
import {get, post, request, serverTime} from "../api.js";
import {button, facts, field, when} from "../controls.js";
import {ask} from "../dialog.js";
import {fill, h} from "../dom.js";
import {plural} from "../format.js";
import {menu} from "../menu.js";
import {go, link} from "../router.js";
import {empty, load, toast} from "../states.js";

import {table, tags} from "./table.js";
import {secretCard} from "./tokens.js";

/** @param {string} method @param {User} user @param {object} [json] */
function userRequest(method, user, json) {
  return request(method, `users/${encodeURIComponent(user.name)}`, {json});
}

/** @param {User} [user] */
function rightsFields(user) {
  const groups = h("textarea", {name: "groups", rows: 3});
  groups.value = user?.groups.join("\n") ?? "";
  const admin = h("input", {type: "checkbox", name: "admin", checked: user?.admin});
  const hint =
    user?.identity ? "The provider adds its own again at the next sign-in or check." : "";
  return {
    read: () => ({
      groups: groups.value.split("\n").map((name) => name.trim()).filter(Boolean),
      admin: admin.checked
    }),
    fields: [
      field("Groups", groups, `One on each line. ${hint}`),
      h("label", "row", admin, "Admin: controls every job, and manages the users"),
    ],
  };
}

/** @param {(made: NewToken) => void} done */
function askToAdd(done) {
  const name = h("input", {name: "name", required: true, maxlength: 64, autocomplete: "off"});
  const rights = rightsFields();
  const work = async () => done(await post("users", {name: name.value.trim(), ...rights.read()}));
  ask({title: "Add a user", verb: "Add the user", work}, field("Name", name), ...rights.fields);
}

/** @param {User} user @param {() => void} done */
function askToEdit(user, done) {
  const rights = rightsFields(user), before = rights.read();
  // Sends only what was edited, so that it does not undo what somebody else has changed since.
  const work = async () => {
    const {groups, admin} = rights.read();
    await userRequest("PATCH", user, {
      groups: String(groups) === String(before.groups) ? undefined : groups,
      admin: admin === before.admin ? undefined : admin,
    });
    done();
  };
  ask({title: `Edit ${user.name}`, verb: "Save", work}, ...rights.fields);
}

/** @param {User} user @param {() => void} done */
function askToDisable(user, done) {
  const work = () => userRequest("PATCH", user, {disabled: true}).then(done);
  ask({title: `Disable ${user.name}?`, verb: "Disable the user", danger: true, work},
    h("p", "",
      "Their tokens stop working, and their unfinished jobs are cancelled. Nothing is deleted, " +
        "and you can enable them again."));
}

/** @param {User} user @param {() => void} done */
function askToRemove(user, done) {
  const work = async () => {
    const {now_called} = await (await userRequest("DELETE", user)).json();
    toast(`Their jobs now belong to ${now_called}.`);
    done();
  };
  ask({title: `Remove ${user.name}?`, verb: "Remove the user", danger: true, work},
    h("p", "",
      "Their tokens, files, memory stores and credentials are deleted, and their unfinished jobs " +
        "are cancelled. Admins keep access to their jobs. This cannot be undone."));
}

/** @param {User} user @param {() => void} changed */
function actions(user, changed) {
  const enable = () => userRequest("PATCH", user, {disabled: false}).then(changed);
  return [
    button("Edit", () => askToEdit(user, changed)),
    menu("More", button("Jobs", () => go(link("jobs", {owner: user.name}))),
      button("Audit", () => go(link("admin/audit", {who: user.name}))),
      user.disabled ? button("Enable", enable)
                    : button("Disable", () => askToDisable(user, changed)),
      button("Remove", () => askToRemove(user, changed), "danger")),
  ];
}

/** @param {User} user @param {() => void} changed */
function cells(user, changed) {
  const valid = user.tokens.filter((token) => token.expires > serverTime());
  const used = Math.max(0, ...user.tokens.map((token) => token.used ?? 0));
  const suspension = user.identity?.suspended;
  return [
    [
      h("b", "", user.name), user.admin && h("span", "tag", "admin"),
      user.identity && h("span", {class: "tag", title: user.identity.issuer}, "sign-on"),
      user.disabled && h("span", "tag bad", "disabled"),
      suspension && h("span", {class: "tag bad", title: suspension}, "suspended")
    ],
    tags(user.groups),
    h("a", {href: link("admin/tokens", {user: user.name})}, plural(valid.length, "token")),
    used ? when(used) : "–",
    actions(user, changed),
  ];
}

/** @param {{name: string}[]} removed */
function removedUsers(removed) {
  return removed.length > 0 &&
    facts("Jobs of removed users:",
      ...removed.map(({name}) => h("a", {href: link("jobs", {owner: name})}, name)));
}

/** @param {Page} page @param {HTMLElement} place */
export function usersTab({signal, me}, place) {
  const secret = h("div"), list = h("div", "stack"), found = h("div");
  const search = h("input",
    {type: "search", "data-key": "/", placeholder: "Name or group", "aria-label": "Find a user"});
  /** @type {User[]} */
  let users = [];
  const draw = () => {
    const wanted = search.value.trim().toLowerCase();
    const shown = users.filter(
      ({name, groups}) => [name, ...groups].some((text) => text.toLowerCase().includes(wanted)));
    return fill(found,
      shown.length ? table(["User", "Groups", "Tokens", "Last use", ""], shown, "users",
                       (user) => cells(user, show))
                   : empty("No user matches"));
  };
  /** @returns {Promise<void>} */
  const show = () => load(list, async () => {
    // Somebody who has changed their own rights needs another frame around the page.
    const now = await get("me", {signal});
    if (now.admin !== me.admin) location.reload();
    const reply = await get("users", {signal});
    users = reply.users;
    return [draw(), removedUsers(reply.removed)];
  });
  const add = () => askToAdd((made) => {
    fill(secret, secretCard(made));
    show();
  });
  search.addEventListener("input", draw);
  fill(place, h("div", "filters", search, button("Add a user", add, "primary")), secret, list);
  show();
}
