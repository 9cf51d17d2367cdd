// Photos of known strangers, by which the threshold is set.

import { get, remove } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { fill, h, refreshPage } from "../lib/dom.js";
import { count, moment, percent, score } from "../lib/format.js";
import {
  button,
  card,
  checkbox,
  choice,
  figure,
  form,
  notice,
  page,
  table,
  toast,
} from "../lib/widgets.js";
import { fileTray } from "../parts/dropzone.js";
import { outcomeRow } from "../parts/outcome.js";
import { personLink } from "../parts/people.js";

const PAGE = 1000;
const INTRO =
  "Photos of people who are not enrolled show the service how strangers score at your site, " +
  "so that it lets fewer of them through. Their measurements are kept, but not their pictures.";

export async function calibrationPage() {
  const tray = fileTray("A few hundred, from your own cameras, work best.");
  const infrared = checkbox();
  const state = h("div.stack");
  const report = h("div");
  const clear = button("Erase all strangers", eraseAll, { class: "danger" });

  async function showState() {
    const { total, threshold, calibrated, supported_fpir, set_aside } = await get("calibration");
    clear.hidden = total === 0;
    const figures = [
      figure("Samples of strangers", total.toLocaleString()),
      figure("Threshold", score(threshold, calibrated)),
      figure("Lowest error rate it can vouch for", percent(supported_fpir)),
    ];
    const tooEarly = "These samples take effect once more people are enrolled.";
    const matches = await matching(total);
    fill(
      state,
      h("div.figures", figures),
      !calibrated && notice("info", tooEarly),
      matches.length > 0 && matchesCard(matches, set_aside),
    );
  }

  function submit() {
    const fields = { modality: infrared.checked ? "infrared" : "rgb" };
    return tray.send("calibration", fields, (outcomes) => {
      fill(report, summary(outcomes));
      report.querySelector("h2").focus();
      return showState();
    });
  }

  await showState();
  const fields = [tray.element, choice(infrared, "These are infrared pictures")];
  return page(
    { title: "Calibration", intro: INTRO, actions: clear },
    state,
    report,
    card("Add strangers", form({ label: "Calibrate", submit }, fields)),
  );
}

/** The samples that would be accepted as an enrolled person. */
async function matching(total) {
  const found = [];
  for (let offset = 0; offset < total; offset += PAGE) {
    const { items } = await get("calibration/samples", { limit: PAGE, offset });
    found.push(...items.filter((sample) => sample.accepted_as !== null));
  }
  return found;
}

function matchesCard(matches, setAside) {
  const rows = matches.map(({ id, accepted_as, created_at }) => {
    async function erase() {
      await remove(`calibration/samples/${id}`);
      toast("The sample was erased.");
      refreshPage();
    }
    return [accepted_as, moment(created_at), button("Erase", erase)];
  });
  const about =
    "A few strangers always do. Erase a sample only if it shows that person. " +
    `Set aside, for scoring far above the rest: ${setAside.toLocaleString()}.`;
  return card(
    "Samples that match someone",
    h("p.muted", about),
    table(["Matches", "Added", "Action"], rows),
  );
}

/** There may be hundreds, so only those with something to say are listed. */
function summary(outcomes) {
  const stored = outcomes.filter(({ skipped }) => !skipped).length;
  const notable = outcomes.filter(({ skipped, warnings }) => skipped || warnings.length);
  const rows = notable.map((outcome) => outcomeRow(outcome, outcome.warnings.map(lookalike)));
  return h(
    "section.card",
    h("h2", { tabindex: -1 }, `Stored ${stored} of ${count(outcomes.length, "file")}`),
    h("ul.outcomes", rows),
  );
}

function lookalike({ other_id, other_identity }) {
  return h(
    "p",
    ["It matches ", personLink(other_id, { identity: other_identity }), ". "],
    "If it is them, erase it from the list of samples that match someone.",
  );
}

async function eraseAll() {
  const submit = () => remove("calibration");
  const question = { title: "Erase all strangers?", label: "Erase", danger: true, submit };
  if (!(await ask(question, h("p", "The threshold is then set from enrolled people alone."))))
    return;
  toast("The strangers were erased.");
  refreshPage();
}
