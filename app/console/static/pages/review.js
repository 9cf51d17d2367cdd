// The review queue, one sighting at a time.

import { get, post } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { fill, h, refreshPage } from "../lib/dom.js";
import { date, moment, nameOf } from "../lib/format.js";
import { button, empty, facts, page, toast } from "../lib/widgets.js";
import { ADMISSIONS, explain } from "../lib/words.js";
import { personLink } from "../parts/people.js";
import { personPicker } from "../parts/picker.js";
import { sampleThumbnail, thumbnail } from "../parts/pictures.js";
import { scoreGauge } from "../parts/result.js";
import { qualities } from "../parts/samples.js";

const SAMPLES_SHOWN = 4;

export async function reviewPage() {
  const progress = h("p.muted", { role: "status" });
  const desk = h("div");
  const shortcuts = new Map();
  let position = 0;

  function action(label, key, work, attributes) {
    const hint = h(
      "kbd",
      { "aria-hidden": "true" },
      { ArrowLeft: "←", ArrowRight: "→" }[key] ?? key,
    );
    const control = button([label, hint], () => alone(work), {
      "aria-keyshortcuts": key,
      ...attributes,
    });
    shortcuts.set(key.toLowerCase(), control);
    return control;
  }

  /** A second key, pressed before the next sighting shows, would rule on what was not seen. */
  async function alone(work) {
    if (desk.ariaBusy) return;
    desk.ariaBusy = "true";
    try {
      await work();
    } finally {
      desk.ariaBusy = null;
    }
  }

  async function rule(review, verdict, done) {
    try {
      await post(`reviews/${review.id}`, verdict);
      toast(done);
    } catch (error) {
      if (error.document?.status !== 404) throw error;
      toast(error.message, "warning");
    }
    await show(position);
  }

  async function reassign(review) {
    const picker = personPicker({ except: review.identity_id });
    let person;
    const submit = () => (person = picker.chosen());
    if (await ask({ title: "Who is it?", label: "Reassign", submit }, picker.element)) {
      const verdict = { verdict: "reassign", identity_id: person.id };
      await rule(review, verdict, ["Reassigned to ", nameOf(person), "."]);
    }
  }

  function controls(review, total) {
    const confirm = () =>
      rule(review, { verdict: "confirm" }, ["Confirmed as ", nameOf(review), "."]);
    const deny = () => rule(review, { verdict: "deny" }, ["Marked as not ", nameOf(review), "."]);
    return h(
      "div.row.spread.verdicts",
      h(
        "div.row",
        action("Yes, it is them", "Y", confirm, { class: "primary" }),
        action("No, it is not", "N", deny),
        action("Another enrolled person", "A", () => reassign(review)),
      ),
      h(
        "div.row",
        action("Back", "ArrowLeft", () => show(position - 1), { disabled: position === 0 }),
        action("Skip", "ArrowRight", () => show(position + 1), { disabled: position + 1 >= total }),
      ),
    );
  }

  async function show(wanted) {
    const { items, total } = await get("reviews", { limit: 1, offset: wanted });
    if (!items.length && total > 0) return show(Math.min(wanted, total) - 1);
    const [review] = items;
    const person = review && (await get(`identities/${review.identity_id}`));
    position = review ? wanted : 0;
    shortcuts.clear();
    fill(progress, review && `Sighting ${position + 1} of ${total.toLocaleString()}`);
    fill(desk, review ? comparison(review, person, controls(review, total)) : nothingToReview());
    desk.querySelector("h2").focus({ preventScroll: true });
    desk.dispatchEvent(new CustomEvent("reviews-counted", { detail: total, bubbles: true }));
  }

  await show(0);
  const intro = "Sightings that the service was unsure of. A yes keeps one as a trusted sample.";
  const element = page({ title: "Review", intro }, progress, desk);
  // The keys work only while the focus is in this page, so never in a dialog or the menu.
  element.tabIndex = -1;
  element.addEventListener("keydown", (event) => {
    const control = shortcuts.get(event.key.toLowerCase());
    if (!control || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    control.click();
  });
  return element;
}

function nothingToReview() {
  return empty({
    icon: "good",
    title: "Nothing to review",
    text: "When the service is unsure of a sighting, it waits here for your verdict.",
    action: button("Check again", refreshPage),
  });
}

function doubt({ decision, reason, score, threshold }) {
  if (decision === "accept") return explain(ADMISSIONS, reason);
  return score < threshold
    ? "It was not recognised, but it came close."
    : "Its score was high enough, but another check turned it away.";
}

function comparison(review, person, controls) {
  // What the service learnt by itself may be wrong, so it is no evidence here.
  const trusted = person.exemplars
    .filter((sample) => sample.source !== "admitted" && sample.has_thumbnail)
    .slice(0, SAMPLES_SHOWN);
  return h(
    "section.card",
    h("h2", { tabindex: -1 }, "Is this ", personLink(person.id, person), "?"),
    h(
      "div.comparison",
      h(
        "figure",
        h("figcaption.hint", "The sighting"),
        thumbnail(review.has_thumbnail && `reviews/${review.id}`, "The sighting"),
        !review.has_thumbnail && h("p.hint", "No picture is kept. Check the camera's recording."),
      ),
      h(
        "figure",
        h("figcaption.hint", "Their trusted samples"),
        trusted.length
          ? h(
              "div.references",
              trusted.map((sample) => sampleThumbnail(sample, "A trusted sample")),
            )
          : [h("div.references", thumbnail()), h("p.hint", "No picture of them is kept.")],
      ),
    ),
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
}
