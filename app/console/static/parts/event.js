// One event of the audit trail, as a row.

import { session } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, moment, score } from "../lib/format.js";
import { badge, tableRow } from "../lib/widgets.js";
import { EVENT_KINDS, NOTES, REASONS, VERDICTS, explain } from "../lib/words.js";
import { personLink } from "./people.js";
import { toneOf } from "./result.js";

export const HEADINGS = ["When", "What", "Person", "Details", "From"];

const FIELDS = { identity: "ID", expires_at: "date of erasure", consent: "consent note" };

const DETAILS = {
  identify: sighting,
  enroll: ({ details }) =>
    `${details.created ? "New, with" : "Added"} ${count(details.exemplars.length, "sample")}`,
  edit: ({ details }) => `Saved: ${details.fields.map((name) => explain(FIELDS, name)).join(", ")}`,
  erase: ({ reason }) => reason === "expired" && "Their date of erasure came",
  undo: ({ details }) => `Removed ${count(details.removed, "sample")}`,
  review: ({ reason }) => explain(VERDICTS, reason),
  undo_verdict: ({ details: { restored } }) =>
    restored.length > 0 && `Brought back ${count(restored.length, "sample")}`,
  export: ({ identity_id }) => (identity_id ? "Their record" : "A backup of the whole site"),
  calibrate: ({ details }) =>
    "added" in details ? `Added ${count(details.added, "sample")}` : "Cleared",
  create_key: key,
  revoke_key: key,
};

/** When the camera saw it, if the camera said. */
export const timeOf = (event) => event.captured_at ?? event.at;

export function eventRow(event) {
  return tableRow(HEADINGS, [
    moment(timeOf(event)),
    what(event),
    who(event),
    DETAILS[event.kind]?.(event),
    origin(event),
  ]);
}

function what(event) {
  if (event.kind !== "identify") return explain(EVENT_KINDS, event.kind);
  const outcome = badge(toneOf(event), explain(REASONS, event.reason));
  return h("div.row.tight", event.details.trial && badge("info", "Try"), outcome);
}

function who(event) {
  if (event.identity) return personLink(event.identity_id, event);
  return event.identity_id && h("span.muted", "No longer enrolled");
}

function origin({ camera, key_id, key_name }) {
  if (camera) return h("bdi", camera);
  if (!key_id) return h("span.muted", "The service");
  const own = key_id === session.me.id ? session.me.name : null;
  return h("bdi.muted", key_name ?? own ?? `Key ${key_id}`);
}

function key({ details: { name, role } }) {
  return [name && [h("bdi", name), ". "], `Role: ${role}`];
}

function sighting({ score: value, threshold, details: { calibrated, note, admission } }) {
  if (value === null) return null;
  return [
    `Score ${score(value, calibrated)}`,
    threshold !== null && [", ", h("span.unbroken", `threshold ${score(threshold, calibrated)}`)],
    note && h("p.hint", explain(NOTES, note)),
    admission?.admitted && h("p.hint", "Learnt as a new sample"),
    admission?.review_id && h("p.hint", "Sent for review"),
  ];
}
