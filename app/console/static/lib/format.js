// Numbers, times and names as people read them, in the browser's locale and time zone.

import { h } from "./dom.js";

const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const NONE = "–";

export function decimal(value, digits = 2) {
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  return value?.toLocaleString(undefined, options) ?? NONE;
}

export function percent(share) {
  return (
    share?.toLocaleString(undefined, { style: "percent", maximumSignificantDigits: 2 }) ?? NONE
  );
}

/** An uncalibrated score is a cosine, where the third digit matters. */
export const score = (value, calibrated = true) => decimal(value, calibrated ? 2 : 3);

export function count(number, one, many = `${one}s`) {
  return `${number.toLocaleString()} ${number === 1 ? one : many}`;
}

export const headcount = (number) => count(number, "person", "people");

export const date = (iso) => h("time", { datetime: iso }, DATE.format(new Date(iso)));
export const moment = (iso) => h("time", { datetime: iso }, MOMENT.format(new Date(iso)));

/** The value of a date input, for the local day of a moment. */
export function localDay(when) {
  const moment = new Date(when);
  return new Date(moment - moment.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

/** The moment in a date or a date-and-time input. A day begins at local midnight. */
export function momentOf({ value }) {
  return value ? new Date(value.includes("T") ? value : `${value}T00:00`).toISOString() : null;
}

/** `bdi` keeps a right-to-left name from reordering the words around it. */
export const nameOf = (person) => h("bdi", person.name ?? person.identity);

/** Two people may share a name, so wherever the choice matters their ID goes with it. */
export function fullName(person) {
  return [
    nameOf(person),
    person.name && [" ", h("span.whole", "(", h("bdi", person.identity), ")")],
  ];
}
