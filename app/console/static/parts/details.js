// A person's details, and the two ways to change them. Each is refused if a colleague came first.

import { get, patch, post } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { h, refreshPage } from "../lib/dom.js";
import { date, fullName, moment } from "../lib/format.js";
import { facts, notice, toast } from "../lib/widgets.js";
import { dismissEnrolmentsOf } from "./enrolment.js";
import { personFields } from "./people.js";
import { personPicker } from "./picker.js";

const FIELDS = { identity: "ID", name: "name", consent: "consent note", expires_at: "erase date" };

const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const only = (person, keys) => Object.fromEntries(keys.map((key) => [key, person[key]]));

export function detailFacts({ identity, name, consent, created_at, expires_at, metadata }) {
  return facts([
    ["ID", h("bdi", identity)],
    ["Name", name ? h("bdi", name) : h("span.muted", "No name")],
    ["Enrolled", date(created_at)],
    ["Consent", consent ? h("p.verbatim", consent) : h("span.muted", "No note")],
    ["Erase on", expires_at ? moment(expires_at) : h("span.muted", "No date is set")],
    ...Object.entries(metadata).map(([key, value]) => [key, asText(value)]),
  ]);
}

/** The page behind the dialog is out of date, so it is loaded again once the dialog is closed. */
function explainConflict(error) {
  if (error.document?.code !== "changed_meanwhile") throw error;
  const changed = new Intl.ListFormat("en").format(error.document.fields.map((key) => FIELDS[key]));
  document.querySelector("dialog")?.addEventListener("close", refreshPage);
  throw new Error(
    `Someone else has changed the ${changed} meanwhile, so nothing was saved. ` +
      "Cancel to see their change, then start again.",
  );
}

export async function editDetails(person) {
  const fields = personFields(person);
  async function submit() {
    const changes = fields.changes();
    const keys = Object.keys(changes);
    if (!keys.length) return;
    const body = { ...changes, was: only(person, keys) };
    await patch(`identities/${person.id}`, body).catch(explainConflict);
    toast("The details were saved.");
  }
  if (await ask({ title: "Edit details", label: "Save", submit }, fields.element)) refreshPage();
}

export async function mergeDuplicate(person) {
  const path = `identities/${person.id}/merge`;
  const lookalike = person.cautions.find((caution) => caution.other_identity);
  const picker = personPicker({ except: person.id, first: lookalike?.other_identity });
  let other, merged;
  async function preview() {
    const { id } = picker.chosen();
    [other, merged] = await Promise.all([get(`identities/${id}`), get(path, { other_id: id })]);
  }
  const choosing = { title: "Who is the duplicate?", label: "Continue", submit: preview };
  if (!(await ask(choosing, picker.element))) return;

  const body = { other_id: other.id, expected: only(merged, Object.keys(FIELDS)) };
  const submit = () => post(path, body).catch(explainConflict);
  const question = { title: "Merge these two?", label: "Merge", danger: true, submit };
  if (!(await ask(question, consequences(person, other, merged)))) return;
  dismissEnrolmentsOf(other);
  toast(["The two were merged. ", merged.expires_at && erasure(merged)]);
  refreshPage();
}

const erasure = (person) => [
  fullName(person),
  " will be erased on ",
  moment(person.expires_at),
  ".",
];

function consequences(person, other, merged) {
  const lost = [
    ["ID", other.identity, merged.identity],
    ["Name", other.name, merged.name],
    ...Object.entries(other.metadata).map(([key, value]) => [key, value, merged.metadata[key]]),
  ]
    .filter(([, value, kept]) => value !== null && asText(value) !== asText(kept))
    .map(([term, value]) => [term, h("bdi", asText(value))]);
  const [from, to] = [other, person].map((each) => h("strong", fullName(each)));
  return [
    h("p", "The samples, visits and events of ", from, " move to ", to, ". This cannot be undone."),
    merged.expires_at !== person.expires_at &&
      merged.expires_at &&
      notice("warning", "The earlier erase date applies: ", erasure(merged)),
    h("h3", "After the merge"),
    detailFacts(merged),
    h("h3", "Erased with the duplicate"),
    facts(lost),
  ];
}
