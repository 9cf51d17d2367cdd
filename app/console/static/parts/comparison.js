// A doubtful sighting, beside the pictures of the person whom it may show.

import { fill, h } from "../lib/dom.js";
import { date, moment } from "../lib/format.js";
import { facts, notice } from "../lib/widgets.js";
import { ADMISSIONS, explain } from "../lib/words.js";
import { personLink } from "./people.js";
import { sampleThumbnail, thumbnail } from "./pictures.js";
import { scoreGauge } from "./result.js";
import { qualities } from "./samples.js";

const SAMPLES_SHOWN = 4;

/** `drawn` resolves once every picture shows. If one fails it never does, and `retry` is offered. */
export function comparison(review, person, controls, retry) {
  const sighting = thumbnail(review.has_thumbnail && `reviews/${review.id}`, "The sighting");
  const references = trusted(person).map((sample) => sampleThumbnail(sample, "A trusted sample"));
  const problem = h("div", { role: "alert" });
  const drawn = new Promise(async (resolve) => {
    const loaded = await Promise.all([sighting, ...references].map((picture) => picture.loaded));
    if (loaded.every(Boolean)) resolve();
    else fill(problem, notice("bad", h("div.row", "A picture could not be loaded.", retry)));
  });
  const element = h(
    "section.card",
    h("h2", { tabindex: -1 }, "Is this ", personLink(person.id, person), "?"),
    h(
      "div.comparison",
      h(
        "figure",
        h("figcaption.hint", "The sighting"),
        sighting,
        !review.has_thumbnail && h("p.hint", "No picture is kept. Check the camera's recording."),
      ),
      h(
        "figure",
        h("figcaption.hint", "Trusted samples"),
        h("div.references", references.length ? references : thumbnail()),
        !references.length && h("p.hint", "No picture of them is kept."),
      ),
    ),
    problem,
    controls,
    h(
      "div.columns",
      facts([
        ["Why it is here", doubt(review)],
        ["Seen", moment(review.captured_at ?? review.created_at)],
        review.camera && ["Camera", h("bdi", review.camera)],
        ["Quality", qualities(review)],
        ["Waits until", date(review.expires_at)],
      ]),
      scoreGauge(review),
    ),
  );
  return { element, drawn };
}

/** Their reference picture first. What the service learnt may be wrong, so it is no evidence. */
function trusted({ exemplars, thumbnail_id }) {
  return exemplars
    .filter((sample) => sample.source !== "admitted" && sample.has_thumbnail)
    .sort((a, b) => (b.id === thumbnail_id) - (a.id === thumbnail_id))
    .slice(0, SAMPLES_SHOWN);
}

function doubt({ decision, reason, score, threshold }) {
  if (decision === "accept") return explain(ADMISSIONS, reason);
  return score < threshold
    ? "It was not recognised, but it came close."
    : "Its score was high enough, but another check turned it away.";
}
