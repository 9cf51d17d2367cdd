// Photos of known strangers, by which the threshold is set.

import { get, remove } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { fill, h, refreshPage } from "../lib/dom.js";
import { count, moment, percent, score } from "../lib/format.js";
import { lasting, pointTo, uninterrupted } from "../lib/lasting.js";
import { upload } from "../lib/upload.js";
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
import { otherPerson, personLink } from "../parts/people.js";

const PAGE = 1000;
const INTRO =
  "Photos of people who are not enrolled show the service how strangers score at your site, " +
  "so that fewer are wrongly recognised. Their measurements are kept, but not their pictures.";

/** It is built once, so that an upload goes on and its report waits while other pages are open. */
export async function calibrationPage() {
  const { element, showState } = lasting("calibration", build);
  await showState();
  return element;
}

function build() {
  const tray = fileTray("A few hundred, from your own cameras, work best.");
  const infrared = checkbox();
  const state = h("div.stack");
  const report = h("div.stack");
  const progress = h("p.hint", { role: "status" });
  const clear = button("Erase all strangers", () => eraseAll(report), { class: "danger" });

  async function showState() {
    const { total, threshold, calibrated, supported_fpir, set_aside } = await get("calibration");
    clear.hidden = total === 0;
    const figures = [
      figure("Samples of strangers", total.toLocaleString()),
      figure("Threshold", score(threshold, calibrated)),
      figure(
        "Lowest rate of wrongly recognised strangers that it can vouch for",
        percent(supported_fpir),
      ),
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

  /** After an error, the unsent files go back to the tray for another try. */
  async function send() {
    const files = tray.take();
    const fields = { modality: infrared.checked ? "infrared" : "rgb", crops: true };
    const outcomes = [];
    const showProgress = () => fill(progress, `Checked ${outcomes.length} of ${files.length}…`);
    try {
      showProgress();
      for await (const outcome of upload("calibration", files, fields)) {
        outcomes.push(outcome);
        showProgress();
      }
    } finally {
      files.slice(outcomes.length).forEach(tray.add);
      fill(progress);
      pointTo(report, "Calibration");
      if (outcomes.length) {
        report.prepend(summary(outcomes));
        report.querySelector("h2").focus();
        await showState();
      }
    }
  }

  const fields = [tray.element, choice(infrared, "These are infrared pictures"), progress];
  const submit = () => uninterrupted(send);
  const element = page(
    { title: "Calibration", intro: INTRO, actions: clear },
    state,
    report,
    card("Add strangers", form({ label: "Calibrate", submit }, fields)),
  );
  return { element, showState };
}

/** The samples that would be recognised as an enrolled person. */
async function matching(total) {
  const found = [];
  for (let offset = 0; offset < total; offset += PAGE) {
    const { items } = await get("calibration/samples", { limit: PAGE, offset });
    found.push(...items.filter((sample) => sample.accepted_as !== null));
  }
  return found;
}

function matchesCard(matches, setAside) {
  const rows = matches.map(({ id, accepted_id, accepted_as, accepted_name, created_at }) => {
    async function erase() {
      await remove(`calibration/samples/${id}`);
      toast("The sample was erased.");
      refreshPage();
    }
    const person = personLink(accepted_id, { identity: accepted_as, name: accepted_name });
    return [person, moment(created_at), button("Erase", erase)];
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

/** There may be hundreds, so those with nothing to say are folded away. */
function summary(outcomes) {
  const stored = outcomes.filter(({ skipped }) => !skipped).length;
  const isNotable = ({ skipped, warnings }) => skipped || warnings.length > 0;
  const rest = outcomes.filter((outcome) => !isNotable(outcome));
  const row = (outcome) => outcomeRow(outcome, outcome.warnings.map(lookalike));
  const element = h(
    "section.card",
    h("h2", { tabindex: -1 }, `Stored ${stored} of ${count(outcomes.length, "file")}`),
    h("ul.outcomes", outcomes.filter(isNotable).map(row)),
    rest.length > 0 &&
      h(
        "details",
        h("summary", `${count(rest.length, "file")} stored with no warning`),
        h("ul.outcomes", rest.map(row)),
      ),
    h(
      "div",
      button("Dismiss", () => element.remove()),
    ),
  );
  return element;
}

function lookalike(warning) {
  return h(
    "p",
    ["It matches ", otherPerson(warning), ". "],
    "If it is them, erase it from the list of samples that match someone.",
  );
}

async function eraseAll(report) {
  const submit = () => remove("calibration");
  const question = { title: "Erase all strangers?", label: "Erase", danger: true, submit };
  if (!(await ask(question, h("p", "The threshold is then set from enrolled people alone."))))
    return;
  fill(report);
  toast("The strangers were erased.");
  refreshPage();
}
