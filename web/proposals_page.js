// Shows the changes that agents propose to a reviewed memory, for a person to accept or reject.
import {get, post} from "./api.js";
import {button, facts, inBatches} from "./controls.js";
import {diffRows} from "./code/diff_view.js";
import {fill, h, setTitle} from "./dom.js";
import {compareTexts} from "./code/line_diff.js";
import {byline} from "./memory_history.js";
import {fileLink} from "./router.js";
import {empty, load, toast} from "./states.js";

/** @param {Proposal} proposal @param {() => void} decided */
function card(proposal, decided) {
  const {id, path, deleted, text, current} = proposal;
  /** @param {string} verb */
  const decide = (verb) => async () => {
    await post(`proposals/${id}/${verb}`);
    toast(`The proposal is ${verb}ed.`);
    decided();
  };
  return h("article", "card flush proposal",
    h("header", "row",
      h("div", "grow",
        h("h2", "", current === null ? path : h("a", {href: fileLink(path)}, path),
          (deleted || current === null) && h("span", "tag", deleted ? "delete" : "new")),
        facts(...byline(proposal))),
      button("Reject", decide("reject")), button("Accept", decide("accept"), "primary")),
    diffRows(compareTexts(current ?? "", deleted ? "" : text ?? "")));
}

/** @param {Page} page */
export function proposalsPage({root, signal}) {
  const list = h("div", {class: "stack", tabindex: -1});
  // One decision changes what the others are compared with, so all are fetched again.
  const show = () => load(list, async () => {
    /** @type {{proposals: Proposal[]}} */
    const {proposals} = await get("proposals", {signal});
    dispatchEvent(new Event("proposalschanged"));
    if (!proposals.length) {
      return empty("Nothing waits for review",
        "When an agent writes to a group's reviewed memory, the change waits here.");
    }
    return inBatches(
      h("div", "stack"), proposals, 20, "proposals", (proposal) => card(proposal, () => {
        list.focus({preventScroll: true});
        show();
      }));
  });
  setTitle("Proposals");
  fill(root, h("h1", "", "Proposals"), list);
  show();
}
