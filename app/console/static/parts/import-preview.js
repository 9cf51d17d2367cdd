// What an import would do: who is new, whose details differ, and what is skipped.

import { h } from "../lib/dom.js";
import { NONE, count, moment } from "../lib/format.js";
import { card, table } from "../lib/widgets.js";
import { personLink } from "./people.js";

const FIELDS = { name: "Name", consent: "Consent note", expires_at: "Erase on" };

/** A long list scrolls by itself, so that the buttons stay near. */
export function scrolling(label, content) {
  return h("div.import-list", { tabindex: 0, role: "group", "aria-label": label }, content);
}

function listCard(title, headings, rows, ...before) {
  if (!rows.length) return null;
  const counted = `${title} (${rows.length.toLocaleString()})`;
  return card(counted, before, scrolling(title, table(headings, rows)));
}

/** With its time, since a sheet's day begins in UTC. */
function shown(field, value) {
  if (!value) return NONE;
  return field === "expires_at" ? moment(value) : h("bdi", value);
}

function photoNames(photos) {
  return photos.length === 1 ? h("bdi", photos[0].file) : count(photos.length, "photo");
}

export function newPeople(people) {
  const fields = Object.keys(FIELDS).filter((field) => people.some(({ facts }) => facts[field]));
  const row = ({ identity, facts, photos }) => [
    h("bdi", identity),
    ...fields.map((field) => shown(field, facts[field])),
    photoNames(photos),
  ];
  const headings = ["ID", ...fields.map((field) => FIELDS[field]), "Photos"];
  return listCard("New", headings, people.map(row));
}

export function changedDetails(people, consent) {
  const rows = people.flatMap(({ enrolled, changes }) =>
    changes.map(({ field, old, new: value }) => [
      personLink(enrolled.id, enrolled),
      FIELDS[field],
      shown(field, old),
      shown(field, value),
    ]),
  );
  return listCard(
    "Details that differ",
    ["Person", "Detail", "Now", "In the sheet"],
    rows,
    consent,
  );
}

export function enrolledPeople(people) {
  const row = ({ enrolled, photos }) => [personLink(enrolled.id, enrolled), photoNames(photos)];
  const advice = h("p.muted", "Their photos are added, unless they were stored before.");
  return listCard("Already enrolled", ["Person", "Photos"], people.map(row), advice);
}

export function skippedRows(remarks) {
  const row = ({ identity, sample, detail }) => [
    h("bdi", sample),
    h("bdi", identity || NONE),
    detail,
  ];
  return listCard("Skipped", ["Where", "ID", "Why"], remarks.map(row));
}
