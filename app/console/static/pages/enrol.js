import { get } from "../lib/api.js";
import { afterTyping, fill, h } from "../lib/dom.js";
import { fullName } from "../lib/format.js";
import { card, form, notice, page } from "../lib/widgets.js";
import { fileTray } from "../parts/dropzone.js";
import { enrolments, startEnrolment } from "../parts/enrolment.js";
import { holderOf, personFields, personLink } from "../parts/people.js";

const ADVICE = "Three to five clear photos of one person, from different days, work best.";

/** With an id, this adds photos to that person. */
export async function enrolPage({ id, signal }) {
  const known = id && (await get(`identities/${id}`));
  // The reports can be in one place only, and a page that was left must not take them.
  signal.throwIfAborted();
  const shown = [...enrolments()].filter(({ person }) => !known || person.id === id);
  const reports = h("div.stack", shown.map(({ element }) => element).reverse());
  const entry = h("div");

  /** What is sent leaves the form for its report at once, so the next person starts with none. */
  function showForm(details = {}, files = []) {
    const who = known ? knownPerson(known) : newPerson(details);
    const tray = fileTray(ADVICE, files);
    function submit() {
      const { element } = startEnrolment(who.values(), tray.take());
      showForm();
      reports.prepend(element);
      element.querySelector("h2").focus();
    }
    const photos = card("Photos", tray.element);
    const content = known ? photos : h("div.columns", card("Who", who.element), photos);
    fill(entry, form({ label: known ? "Add photos" : "Enrol", submit }, content));
  }

  reports.addEventListener("correct", ({ detail: { person, files } }) => {
    showForm(person, files);
    entry.querySelector("input").focus();
  });
  showForm();
  const heading = known
    ? { title: "Add photos", intro: ["For ", personLink(id, known)] }
    : { title: "Enrol a person", intro: "Enrol only people who know of it and have agreed." };
  return page(heading, reports, entry);
}

const knownPerson = ({ id, identity, name }) => ({ values: () => ({ id, identity, name }) });

function newPerson(details) {
  const taken = h("div", { role: "status" });
  const fields = personFields(details, taken);
  async function checkIdentity() {
    const identity = fields.identity.value.trim();
    const holder = identity && (await holderOf(identity));
    if (identity !== fields.identity.value.trim()) return;
    const warning = " already has this ID. You will be asked before photos are added to them.";
    fill(taken, holder ? notice("warning", fullName(holder), warning) : null);
  }
  fields.identity.addEventListener("input", afterTyping(checkIdentity));
  return fields;
}
