// The report of `reins eval`. The build bundles it, and cli/eval/results/report.c embeds it.
import {useWorkerSource} from "../code/highlight.js";
import {facts} from "../controls.js";
import {fill, h, setTitle} from "../dom.js";
import {bytes, plural} from "../format.js";
import {allRead, embedded, overview, trials, unpack} from "./data.js";
import {failuresSection} from "./failures.js";
import {gridSection} from "./grid.js";
import {plotSection} from "./plot.js";
import {comparisonsSection, runsSection} from "./tables.js";
import {trialDialog} from "./trial_view.js";

function cutsNotice() {
  const cuts = embedded("cuts");
  if (!cuts) return h("p", "notice warn", "This file is incomplete, so some trials do not open.");
  const sentences = [
    cuts.cut && `The text of ${plural(cuts.cut, "trial")} is cut to about ${bytes(cuts.budget)}.`,
    cuts.omitted && `The text of ${plural(cuts.omitted, "trial")} is left out.`
  ].filter(Boolean);
  return sentences.length > 0 &&
    h("p", "notice",
      `${sentences.join(" ")} The figures cover every trial, and each trial’s ` +
        "folder has its whole files.");
}

const {name, tasks, runs} = overview, footer = h("footer");
setTitle(`Evaluation: ${name}`);
useWorkerSource(() => unpack("worker"));
document.body.append(
  h("main", "page report",
    h("header", "", h("h1", "", `Evaluation: ${name}`),
      facts(
        plural(tasks.length, "task"), plural(runs.length, "run"), plural(trials.length, "trial"))),
    runsSection(), comparisonsSection(), plotSection(), failuresSection(), gridSection(), footer),
  trialDialog());
allRead.then(() => fill(footer, cutsNotice()));
