// The review queue, one sighting at a time.

import { get, post, remove } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { fill, h } from "../lib/dom.js";
import { nameOf } from "../lib/format.js";
import { recall } from "../lib/memory.js";
import { holdUntilSeen } from "../lib/seen.js";
import { button, empty, page, toast } from "../lib/widgets.js";
import { comparison } from "../parts/comparison.js";
import { personPicker } from "../parts/picker.js";

const SEARCH_PAGE = 1000;
const KEY_NAMES = { ArrowLeft: "←", ArrowRight: "→" };

export async function reviewPage() {
  const progress = h("p.muted", { role: "status" });
  const last = h("div.row");
  const desk = h("div");
  const shortcuts = new Map();
  const memory = recall("review");
  /** The verdicts given here, the last at the end. */
  const given = (memory.given ??= []);
  let position = 0;
  let holdVerdicts = () => {};

  function action(label, key, work, attributes) {
    const hint = h("kbd", { "aria-hidden": "true" }, KEY_NAMES[key] ?? key);
    const control = button([label, hint], () => alone(work), {
      "aria-keyshortcuts": key,
      ...attributes,
    });
    shortcuts.set(key.toLowerCase(), control);
    return control;
  }

  /** A second key, pressed before the next sighting shows, would act on the one that is going. */
  async function alone(work) {
    if (desk.ariaBusy) return;
    desk.ariaBusy = "true";
    try {
      await work();
    } finally {
      desk.ariaBusy = null;
    }
  }

  async function rule(review, verdict, words, person = review) {
    try {
      const { id } = await post(`reviews/${review.id}`, verdict);
      given.push({ id, eventId: review.event_id, words, person });
    } catch (error) {
      if (error.document?.code !== "review_not_found") throw error;
      toast(error.message, "warning");
    }
    await show(() => position);
  }

  async function reassign(review) {
    const picker = personPicker({ except: review.identity_id });
    let person;
    const submit = () => (person = picker.chosen());
    if (await ask({ title: "Who is it?", label: "Reassign", submit }, picker.element)) {
      await rule(review, { verdict: "reassign", identity_id: person.id }, "Reassigned to", person);
    }
  }

  async function undo() {
    const { id, eventId } = given.at(-1);
    try {
      await remove(`verdicts/${id}`);
      toast("The verdict was undone.");
    } catch (error) {
      // After any other failure, it can be tried again.
      if (![404, 409].includes(error.document?.status)) throw error;
      toast(error.message, "warning");
    }
    given.pop();
    await show(() => placeOf(eventId, position));
    holdUntilSeen([...last.querySelectorAll("button")]);
  }

  function deskFor(review, person, total) {
    const confirm = () => rule(review, { verdict: "confirm" }, "Confirmed as");
    const deny = () => rule(review, { verdict: "deny" }, "Marked as not");
    const move = (step) => () => show(() => position + step);
    const verdicts = [
      action("Yes, it is them", "Y", confirm, { class: "primary" }),
      action("No, it is not", "N", deny),
      action("Another enrolled person", "A", () => reassign(review)),
    ];
    const moves = [
      action("Back", "ArrowLeft", move(-1), { disabled: position === 0 }),
      action("Skip", "ArrowRight", move(1), { disabled: position + 1 >= total }),
    ];
    const controls = h("div.row.spread.verdicts", h("div.row", verdicts), h("div.row", moves));
    const { element, drawn } = comparison(review, person, controls, again("Try again"));
    holdVerdicts = () => holdUntilSeen(verdicts, drawn);
    holdVerdicts();
    return element;
  }

  const again = (label) =>
    button(label, () => alone(() => show(() => placeOf(memory.eventId, position))));

  async function fetchAt(wanted) {
    const { items, total } = await get("reviews", { limit: 1, offset: wanted });
    if (!items.length && total > 0) return fetchAt(Math.min(wanted, total) - 1);
    const [review] = items;
    const person = review && (await get(`identities/${review.identity_id}`));
    [position, memory.eventId] = [review ? wanted : 0, review?.event_id];
    return { review, person, total };
  }

  /** `where` gives a place in the queue. Whatever happens, the last sighting leaves the desk. */
  async function show(where) {
    let found, problem;
    try {
      found = await fetchAt(await where());
    } catch (error) {
      problem = error.message;
    }
    const { review, person, total } = found ?? {};
    shortcuts.clear();
    fill(progress, review && `Sighting ${position + 1} of ${total.toLocaleString()}`);
    fill(last, given.length > 0 && [lastVerdict(given.at(-1)), action("Undo", "U", undo)]);
    if (review) fill(desk, deskFor(review, person, total));
    else if (found) fill(desk, nothingToReview(again("Check again")));
    else fill(desk, couldNotLoad(problem, again("Try again")));
    desk.querySelector("h2").focus({ preventScroll: true });
    if (found) {
      desk.dispatchEvent(new CustomEvent("reviews-counted", { detail: total, bubbles: true }));
    }
  }

  function onkeydown(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const key = event.key.toLowerCase();
    const control = shortcuts.get(key);
    // A letter that does nothing starts the wait again, or a name that is typed after an A that
    // came too soon would give verdicts by its Ns and Ys.
    if (key.length === 1 && key !== " " && (!control || control.ariaDisabled)) holdVerdicts();
    if (!control || event.repeat) return;
    event.preventDefault();
    control.click();
  }

  await show(() => placeOf(memory.eventId, 0));
  const intro = "Sightings that the service was unsure of. A yes keeps one as a trusted sample.";
  const element = page({ title: "Review", intro }, h("div.row.spread.queue", progress, last), desk);
  // The keys work only while the focus is in this page, so never in a dialog or the menu.
  element.tabIndex = -1;
  element.addEventListener("keydown", onkeydown);
  return element;
}

/** Where a sighting now is in the queue, which grows at its head. */
async function placeOf(eventId, otherwise) {
  for (let offset = 0; eventId; offset += SEARCH_PAGE) {
    const { items } = await get("reviews", { limit: SEARCH_PAGE, offset });
    const index = items.findIndex((review) => review.event_id === eventId);
    if (index >= 0) return offset + index;
    if (items.length < SEARCH_PAGE) break;
  }
  return otherwise;
}

const lastVerdict = ({ words, person }) =>
  h("p", { role: "status" }, `${words} `, nameOf(person), ".");

function nothingToReview(action) {
  const text = "When the service is unsure of a sighting, it waits here for your verdict.";
  return empty({ icon: "good", title: "Nothing to review", text, action });
}

const couldNotLoad = (text, action) =>
  empty({ icon: "warning", title: "The sighting could not be loaded", text, action });
