import { get, post } from "../lib/api.js";
import { h, refreshPage } from "../lib/dom.js";
import { count, moment, percent, score } from "../lib/format.js";
import {
  badge,
  button,
  card,
  empty,
  facts,
  figure,
  linkButton,
  notice,
  page,
  table,
  toast,
} from "../lib/widgets.js";
import { LEARNING_RULES, channelName, explain } from "../lib/words.js";

export async function overviewPage() {
  const [epoch, people, reviews, trouble] = await Promise.all([
    get("profiles"),
    get("identities", { limit: 1 }),
    get("reviews", { limit: 1 }),
    get("readyz").then(
      () => null,
      (error) => error.message,
    ),
  ]);
  return page(
    { title: "Overview", intro: "dprime recognises the people whom you enrol, and nobody else." },
    trouble && notice("bad", h("strong", "The service is not ready. "), trouble),
    people.total === 0
      ? empty({
          icon: "enrol",
          title: "Start by enrolling someone",
          text: "Add a few photos of one person who has agreed to it. Then try another photo.",
          action: linkButton("Enrol a person", "#/enrol", "primary"),
        })
      : h(
          "div.figures",
          figure("People", people.total.toLocaleString(), "#/people"),
          figure("Samples", epoch.exemplars.toLocaleString(), "#/people"),
          figure("To review", reviews.total.toLocaleString(), "#/review"),
          figure("Known strangers", epoch.non_members.toLocaleString(), "#/calibration"),
        ),
    epoch.warnings.length > 0 && warnings(epoch),
    decisions(epoch),
    channels(epoch),
  );
}

/** These come in the API's words. */
function warnings(epoch) {
  const glossary =
    "Here an identity is a person, an exemplar is a sample, a floor or a curve says how alike " +
    "strangers look, and non-members are the strangers that you add under ";
  return card(
    "Warnings",
    epoch.warnings.map((warning) =>
      notice("warning", warning.replace("POST /calibration", "the Calibration page")),
    ),
    h("p.hint", glossary, h("a", { href: "#/calibration" }, "Calibration"), "."),
  );
}

function decisions(epoch) {
  async function recalculate() {
    await post("profiles/refresh");
    toast("The threshold was recalculated.");
    refreshPage();
  }
  const oneIn = Math.round(1 / epoch.target_fpir).toLocaleString();
  const state = epoch.calibrated
    ? [badge("good", "Calibrated"), " The threshold follows how strangers score at this site."]
    : [badge("warning", "Not calibrated"), " Too few people are enrolled to hold the target."];
  return card(
    "How it decides",
    facts([
      ["State", state],
      [
        "Target",
        `No more than 1 stranger in ${oneIn} should be wrongly recognised (${percent(epoch.target_fpir)}).`,
      ],
      epoch.threshold !== null && [
        "Threshold",
        `A match needs a score of about ${score(epoch.threshold, epoch.calibrated)}.`,
      ],
      ["Learning", explain(LEARNING_RULES, epoch.admission)],
      ["Scoring method", epoch.method],
      ["Last calculated", moment(epoch.built_at)],
    ]),
    h("div.row", button("Recalculate now", recalculate)),
  );
}

function channels(epoch) {
  const rows = Object.entries(epoch.channels).map(([name, channel]) => [
    h("strong", channelName(name)),
    [
      channel.backbone === "external" ? "Sent by another program" : channel.backbone,
      channel.note && h("p.hint", channel.note),
    ],
    h("span.unbroken", channel.supporting ? "Only supports" : "Can identify"),
    h("span.unbroken", count(channel.holders, "person", "people")),
    channel.in_use ? badge("good", "Calibrated") : badge("plain", "Not calibrated"),
  ]);
  return card(
    "Channels",
    h("p.muted", "Each channel is one way of recognising a person. Their scores are combined."),
    table(["Channel", "Model", "Role", "Held by", "State"], rows),
  );
}
