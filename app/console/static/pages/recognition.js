// How the service decides, and what stands in its way.

import { get, post } from "../lib/api.js";
import { h, refreshPage } from "../lib/dom.js";
import { headcount, moment, percent, score } from "../lib/format.js";
import { badge, button, card, facts, figure, notice, page, table, toast } from "../lib/widgets.js";
import { LEARNING_RULES, channelName, explain } from "../lib/words.js";
import { adviceNotice } from "../parts/advice.js";

const METHODS = { default: "The usual one", paper: "The one from the research paper" };

export async function recognitionPage() {
  const [state, isReady] = await Promise.all([
    get("profiles"),
    get("readyz").then(
      () => true,
      () => false,
    ),
  ]);
  return page(
    {
      title: "Recognition",
      intro: "How the service decides whether a sighting is someone enrolled.",
    },
    !isReady &&
      notice(
        "bad",
        h("strong", "The service is not ready. "),
        "Whoever runs it can see why with “dprime doctor”.",
      ),
    state.advice.length > 0 && h("div.stack.tight", state.advice.map(adviceNotice)),
    h(
      "div.figures",
      figure("People", state.identities.toLocaleString(), "#/people"),
      figure("Samples", state.exemplars.toLocaleString(), "#/people"),
      figure("Samples of strangers", state.non_members.toLocaleString(), "#/calibration"),
    ),
    decisions(state),
    channels(state),
  );
}

function decisions(state) {
  async function recalculate() {
    await post("profiles/refresh");
    toast("The threshold was recalculated.");
    refreshPage();
  }
  const oneIn = Math.round(1 / state.target_fpir).toLocaleString();
  const calibration = state.calibrated
    ? [badge("good", "Calibrated"), " The threshold follows how strangers score at this site."]
    : [badge("warning", "Not calibrated"), " Too few people are enrolled to hold the target."];
  return card(
    "How it decides",
    facts([
      ["State", calibration],
      [
        "Target",
        `No more than 1 stranger in ${oneIn} should be wrongly recognised (${percent(state.target_fpir)}).`,
      ],
      state.threshold !== null && [
        "Threshold",
        `A match needs a score of about ${score(state.threshold, state.calibrated)}.`,
      ],
      ["Learning", explain(LEARNING_RULES, state.admission)],
      ["Scoring method", explain(METHODS, state.method)],
      ["Last calculated", moment(state.built_at)],
    ]),
    h("div.row", button("Recalculate now", recalculate)),
  );
}

function channels(state) {
  const rows = Object.entries(state.channels).map(([name, channel]) => [
    h("strong", channelName(name)),
    channel.backbone === "external" ? "Sent by another program" : channel.backbone,
    h("span.unbroken", channel.supporting ? "Only supports" : "Can recognise"),
    h("span.unbroken", headcount(channel.holders)),
    channel.in_use ? badge("good", "Calibrated") : badge("plain", "Not calibrated"),
  ]);
  return card(
    "What it looks at",
    h("p.muted", "Each is one way of recognising a person. Their scores are combined."),
    table(["Looks at", "Model", "Role", "Held by", "State"], rows),
  );
}
