// Naming and describing people.

import { get, session } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { fullName, localDay, momentOf } from "../lib/format.js";
import { field, textInput } from "../lib/widgets.js";
import { CAUTIONS, CAUTION_DETAILS, explain } from "../lib/words.js";

const DAY = 86_400_000;

export function personLink(id, person) {
  return session.canBrowse
    ? h("a", { href: `#/people/${id}` }, fullName(person))
    : fullName(person);
}

/** Whoever has this ID. Nobody, too, if the service does not answer. */
export async function holderOf(identity) {
  return (await get("identities", { identity }).catch(() => null))?.items[0];
}

/** The enrolled person whom a warning is about. */
export function otherPerson({ other_id, other_identity, other_name }) {
  return personLink(other_id, { identity: other_identity, name: other_name });
}

export function cautionText(caution) {
  const { code, detail, other_identity } = caution;
  const headline = other_identity ? ["Looks like ", otherPerson(caution)] : explain(CAUTIONS, code);
  return h("p", h("strong", headline, ". "), explain(CAUTION_DETAILS, code, detail));
}

/** The fields that describe a person, for enrolling or editing. */
export function personFields(person = {}, identityHint = null) {
  const expiryDay = person.expires_at ? localDay(person.expires_at) : "";
  const tomorrow = localDay(Date.now() + DAY);
  const identity = textInput({ required: true, value: person.identity, pattern: ".*\\S.*" });
  const name = textInput({ value: person.name });
  const consent = h("textarea", { maxlength: 2000, rows: 2 }, person.consent);
  const expiry = h("input", {
    type: "date",
    value: expiryDay,
    min: expiryDay && expiryDay < tomorrow ? expiryDay : tomorrow,
    max: "9998-12-31",
  });
  const values = () => ({
    identity: identity.value.trim(),
    name: name.value.trim() || null,
    consent: consent.value.trim() || null,
    expires_at: momentOf(expiry),
  });
  const atFirst = values();
  const unique = "A badge number, or anything else that only this person has.";
  return {
    identity,
    element: h(
      "div.stack",
      field("ID", identity, [unique, identityHint]),
      field("Name (optional)", name),
      field("Consent note (optional)", consent, "How and when they agreed to be recognised."),
      field("Erase on (optional)", expiry, "They are erased for good as this day begins."),
    ),
    values,
    /** Only those that the operator has changed, so that a colleague's changes to the rest stay. */
    changes: () =>
      Object.fromEntries(Object.entries(values()).filter(([key, value]) => value !== atFirst[key])),
  };
}
