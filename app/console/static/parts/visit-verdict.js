// Giving a verdict on a visit, and taking it back.

import { get, post, remove } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { h, uniqueId } from "../lib/dom.js";
import { moment, nameOf } from "../lib/format.js";
import { choice, toast } from "../lib/widgets.js";
import { personPicker } from "./picker.js";
import { portrait, thumbnail } from "./pictures.js";

const ANSWERS = {
  confirm: "Yes, it is them",
  deny: "No, it is not",
  reassign: "Another enrolled person",
};

/** A visit that named nobody can only be given a person. */
export async function checkVisit(visit, onRuled) {
  const person = visit.identity_id && (await get(`identities/${visit.identity_id}`));
  const picker = personPicker({ except: person?.id });
  const answers =
    person && answerChoices((verdict) => (picker.element.hidden = verdict !== "reassign"));
  picker.element.hidden = Boolean(person);
  let ruling, done;

  async function submit() {
    const verdict = answers ? answers.querySelector(":checked").value : "reassign";
    const other = verdict === "reassign" ? picker.chosen() : null;
    ruling = await post(`visits/${visit.id}/verdict`, { verdict, identity_id: other?.id });
    const words = { confirm: "Confirmed as ", deny: "Marked as not ", reassign: "Corrected to " };
    done = [words[verdict], nameOf(other ?? person), "."];
  }

  const title = person ? ["Is this ", nameOf(person), "?"] : "Who was it?";
  const content = [
    h("p.muted", moment(visit.started_at), " · ", h("bdi", visit.camera)),
    (person || visit.has_thumbnail) && pictures(visit, person),
    !visit.has_thumbnail && h("p.hint", "No picture is kept. Check the camera's recording."),
    answers,
    picker.element,
  ];
  if (await ask({ title, label: "Save verdict", submit }, content)) {
    const run = () => undoVerdict({ verdict_id: ruling.id }, onRuled);
    toast(done, "good", { label: "Undo", run });
  }
  await onRuled();
}

export async function undoVerdict({ verdict_id }, onUndone) {
  try {
    await remove(`verdicts/${verdict_id}`);
    toast("The verdict was undone.");
  } finally {
    await onUndone();
  }
}

function answerChoices(onChosen) {
  const name = uniqueId();
  return h(
    "fieldset.options",
    { "aria-label": "Verdict", onchange: ({ target }) => onChosen(target.value) },
    Object.entries(ANSWERS).map(([value, label]) =>
      choice(h("input", { type: "radio", name, value, required: true }), label),
    ),
  );
}

function pictures(visit, person) {
  const figure = (caption, picture) => h("figure", h("figcaption.hint", caption), picture);
  return h(
    "div.side-by-side",
    figure("The visit", thumbnail(visit.has_thumbnail && `visits/${visit.id}`, "The visit")),
    person && figure(["Enrolled as ", h("bdi", person.identity)], portrait(person)),
  );
}
