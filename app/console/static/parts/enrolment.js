// One person's photos on their way to the service, and the report on them.

import { fill, h } from "../lib/dom.js";
import { count, fullName } from "../lib/format.js";
import { lasting, pointTo, signInGuard, uninterrupted } from "../lib/lasting.js";
import { holdUntilSeen } from "../lib/seen.js";
import { enrol } from "../lib/upload.js";
import { button, linkButton, notice } from "../lib/widgets.js";
import { enrolledFile } from "./enrolled-file.js";
import { holderOf } from "./people.js";
import { portrait } from "./pictures.js";

/** The reports since signing in, oldest first. Each is `{person, element, state()}`. */
export const enrolments = () => lasting("enrolments", () => new Set());

function dismiss(report) {
  report.element.remove();
  enrolments().delete(report);
}

/** For when they are erased: their name and face should not stay on show. */
export function dismissEnrolmentsOf({ id, identity }) {
  for (const report of enrolments()) {
    const { person } = report;
    if (person.id ? person.id === id : person.identity === identity) dismiss(report);
  }
}

/**
 * `person` is as for `enrol`, and belongs to this report from now on. If nothing can be stored,
 * the report offers to hand it back, with the files, by a `correct` event.
 */
export function startEnrolment(person, files) {
  for (const earlier of enrolments()) {
    const isReplaced = !earlier.person.id && earlier.person.identity === person.identity;
    const state = earlier.state();
    if (state === "settled" || (isReplaced && state !== "busy")) dismiss(earlier);
  }
  const report = enrolment(person, files);
  enrolments().add(report);
  return report;
}

function enrolment(person, files) {
  const heading = h("h2", { tabindex: -1, "aria-live": "polite" });
  const [problem, list, next] = [h("div", { role: "alert" }), h("ul.outcomes"), h("div.row")];
  const element = h("section.card", heading, problem, list, next);
  const outcomes = [];
  const checkSignIn = signInGuard();
  let turn = Promise.resolve();
  let waiting = 0;

  const stored = () => outcomes.filter(({ exemplarId }) => exemplarId);
  const unsent = () => files.slice(outcomes.length);

  function state() {
    if (waiting) return "busy";
    const clean = stored().filter(({ warnings }) => !warnings.length);
    return clean.length === files.length ? "settled" : "open";
  }

  function summarise() {
    const total = count(files.length, "file");
    const isSending = waiting > 0 && unsent().length > 0;
    const done = person.id ? `Stored ${stored().length} of ${total}` : "Nothing is stored yet";
    const tally = isSending ? `Sending ${outcomes.length + 1} of ${total}` : done;
    fill(heading, `${tally} for `, fullName(person));
    next.hidden = isSending;
    fill(next, person.id ? links() : button("Back to the form", correct), close);
  }

  const links = () => [
    linkButton("Open their page", `#/people/${person.id}`),
    linkButton("Try another photo of them", "#/try"),
  ];
  const close = button("Dismiss", () => waiting || dismiss(report));

  function correct() {
    if (waiting) return;
    element.dispatchEvent(new CustomEvent("correct", { bubbles: true, detail: { person, files } }));
    dismiss(report);
  }

  /** Requests take turns, since the first one to store a photo is the one that makes the person. */
  function attempt(work, place) {
    waiting++;
    fill(place);
    summarise();
    turn = turn.then(async () => {
      try {
        checkSignIn();
        await uninterrupted(work);
      } catch (error) {
        fill(place, await failure(error, person, () => attempt(work, place)));
      }
      waiting--;
      summarise();
      pointTo(element, "Enrol");
    });
    return turn;
  }

  async function send() {
    for await (const outcome of enrol(person, unsent(), { bystanders: true, crops: true })) {
      outcomes.push(outcome);
      list.append(enrolledFile(outcome, person, attempt));
      summarise();
    }
  }

  const report = { person, element, state };
  attempt(send, problem);
  return report;
}

async function failure(error, person, retry) {
  const code = error.document?.code;
  if (code === "identity_not_found") return notice("bad", error.message, " Nothing was stored.");
  const holder = code === "identity_taken" && (await holderOf(person.identity));
  if (holder) return takenNotice(holder, person, retry);
  return notice("bad", h("div.stack.tight", error.message, h("div", button("Try again", retry))));
}

function takenNotice(holder, person, retry) {
  function add() {
    Object.assign(person, { id: holder.id, name: holder.name });
    return retry();
  }
  const yes = button("Add the photos to them", add);
  holdUntilSeen([yes]);
  const words = [
    h("p", h("strong", fullName(holder)), " already has this ID."),
    h("p", "If the photos are theirs, add them. Their name, consent note and erase date stay."),
    h("p", "If not, go back to the form and give another ID."),
  ];
  const question = h("div.stack.tight", words, h("div", yes));
  return notice("warning", h("div.media", portrait(holder), question));
}
