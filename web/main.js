// The entry point: signs in, draws the frame, and shows the page that the URL names.
import {adminPage} from "./admin/page.js";
import {tokensPage} from "./admin/tokens.js";
import {get, hasStatus, request, token, TOKEN_KEY} from "./api.js";
import {button, field, tab} from "./controls.js";
import {costPage} from "./cost_page.js";
import {fill, h, refill, setTitle} from "./dom.js";
import {drafts} from "./drafts.js";
import {jobForm} from "./job_form.js";
import {jobList} from "./job_list.js";
import {jobPage} from "./job_page.js";
import {loginPage} from "./login_page.js";
import {memoryPage} from "./memory_page.js";
import {menu} from "./menu.js";
import {proposalsPage} from "./proposals_page.js";
import {currentRoute, go, link} from "./router.js";
import {onShortcut, shortcutList} from "./shortcuts.js";
import {signIn} from "./sign_in.js";
import {returnFromProvider} from "./sign_on.js";
import {empty, failure, loading, messageOf, toasts} from "./states.js";
import {applyTheme, themePicker} from "./theme.js";
import {poll} from "./waiting.js";

/** @type {Map<string, (page: Page) => void>} */
const PAGES = new Map([
  ["jobs", (page) => (page.name ? jobPage(page) : jobList(page))],
  ["new", jobForm],
  ["memory", (page) => memoryPage(page, "memory")],
  ["skills", (page) => memoryPage(page, "skills")],
  ["proposals", proposalsPage],
  ["admin", adminPage],
  ["tokens", tokensPage],
  ["cost", costPage],
  ["login", loginPage],
]);
const SECTIONS = ["Jobs", "Memory", "Skills", "Proposals", "Cost"];

let session = new AbortController();

/** @param {Page} page */
function noPage({root}) {
  setTitle("No such page");
  fill(root, empty("There is no such page", h("a", {href: link("jobs")}, "Go to the jobs")));
}

/** @param {Me} me @param {AbortSignal} signal */
function navigation(me, signal) {
  const sections = me.admin ? [...SECTIONS, "Admin"] : SECTIONS;
  const nav = h("nav", {class: "tabs", "aria-label": "Sections"});
  /** @type {Record<string, number>} what waits for the user in each section */
  const counts = {};
  const draw = () => refill(nav, sections.map((label) => {
    const name = label.toLowerCase();
    return tab(label, link(name), name === currentRoute().section, counts[name] ?? 0);
  }));
  /** @param {string} section @param {number} count */
  const show = (section, count) => {
    if (count === (counts[section] ?? 0)) return;
    counts[section] = count;
    draw();
  };
  const countProposals = async () =>
    show("proposals", (await get("proposals", {signal})).proposals.length);
  const countJobs = async () =>
    show("jobs", (await get("jobs", {query: {needs_you: true, limit: 1}, signal})).needs_you);
  addEventListener("hashchange", draw, {signal});
  addEventListener("proposalschanged", () => countProposals().catch(() => {}), {signal});
  addEventListener("needschanged", () => countJobs().catch(() => {}), {signal});
  addEventListener(
    "needscounted", (event) => show("jobs", /** @type {CustomEvent} */ (event).detail), {signal});
  poll(60000, signal, countProposals);
  poll(15000, signal, countJobs);
  for (const count of [countProposals, countJobs]) count().catch(() => {});
  draw();
  return nav;
}

async function signOut() {
  const bearer = token.isFromSignOn() && token.get();
  let notice = "";
  session.abort();
  token.forget();
  drafts.dropAll();
  try {
    if (bearer) await request("DELETE", "tokens/current", {bearer});
  } catch (error) {
    if (!hasStatus(error, 401))
      notice = `This browser's token could not be revoked. ${messageOf(error)}`;
  }
  start(notice);
}

/** @param {Me} me @param {AbortSignal} signal */
function frame(me, signal) {
  const main = h("main", {tabindex: -1});
  fill(document.body, button("Skip to the content", () => main.focus(), "skip"),
    h("header", "top",
      h("a", {class: "brand", href: link("jobs")}, h("img", {src: "assets/icon.svg", alt: ""}),
        "reins"),
      navigation(me, signal), h("a", {class: "button primary", href: link("new")}, "New job"),
      menu(me.user, field("Theme", themePicker()), shortcutList(),
        button("Your tokens", () => go(link("tokens"))), button("Sign out", signOut))),
    main, toasts);
  return main;
}

/** @param {Me} me @param {AbortSignal} signal */
function enter(me, signal) {
  const main = frame(me, signal);
  let pageLifetime = new AbortController();
  /** @param {Event} [event] */
  const show = (event) => {
    pageLifetime.abort();
    pageLifetime = new AbortController();
    const {section, name, query} = currentRoute();
    const root = h("div", "page");
    fill(main, root);
    scrollTo(0, 0);
    if (event) main.focus({preventScroll: true});
    (PAGES.get(section) ?? noPage)({root, name, query, me, signal: pageLifetime.signal});
  };
  signal.addEventListener("abort", () => pageLifetime.abort());
  addEventListener("hashchange", show, {signal});
  addEventListener("keydown", onShortcut, {signal});
  show();
}

async function start(notice = "") {
  session.abort();
  session = new AbortController();
  const {signal} = session;
  if (!token.get()) return signIn(notice, start, signal);
  fill(document.body, h("main", "", loading()));
  try {
    enter(await get("me", {signal}), signal);
  } catch (error) {
    if (!signal.aborted) fill(document.body, h("main", "", failure(error, () => start())));
  }
}

addEventListener("tokenrefused", () => {
  if (!token.get()) return;
  token.forget();
  start("Your token has expired or was revoked, or your access was stopped. Sign in again.");
});
addEventListener("storage", (event) => event.key === TOKEN_KEY && start());
applyTheme();
fill(document.body, h("main", "", loading()));
returnFromProvider().then(() => "", messageOf).then(start);
