// The administration section, with one tab for each subject. The server checks every request, so
// hiding the section from other users is only a courtesy.
import {tab} from "../controls.js";
import {fill, h, setTitle} from "../dom.js";
import {link} from "../router.js";
import {empty} from "../states.js";

import {auditTab} from "./audit.js";
import {groupsTab} from "./groups.js";
import {jobsTab, vmsTab} from "./running.js";
import {tokensTab} from "./tokens.js";
import {usersTab} from "./users.js";

const TABS = [
  {name: "users", label: "Users", show: usersTab},
  {name: "groups", label: "Groups", show: groupsTab},
  {name: "tokens", label: "Tokens", show: tokensTab},
  {name: "jobs", label: "Running", show: jobsTab},
  {name: "vms", label: "VMs", show: vmsTab},
  {name: "audit", label: "Audit", show: auditTab},
];

/** @param {Page} page */
export function adminPage(page) {
  const current = TABS.find(({name}) => name === page.name) ?? TABS[0];
  setTitle(current.label);
  if (!page.me.admin) {
    fill(
      page.root, empty("This page is for admins", h("a", {href: link("tokens")}, "Your tokens")));
    return;
  }
  const place = h("div", "stack");
  fill(page.root, h("h1", "", "Administration"),
    h("nav", {class: "tabs ruled subjects", "aria-label": "Administration"},
      TABS.map(({name, label}) => tab(label, link(`admin/${name}`), name === current.name))),
    place);
  current.show(page, place);
}
