// The fields that bound a list in time: at each end a day, and if wanted a time of that day.

import { h } from "../lib/dom.js";
import { localDay } from "../lib/format.js";
import { enter, remembered } from "../lib/memory.js";
import { field } from "../lib/widgets.js";

const MINUTE = 60_000;

/** `query()` gives `{since, until}`, and throws if a field is half filled. Both ends count. */
export function periodFields() {
  const [from, to] = [end("From"), end("Until")];
  return {
    element: h("div.filters.periods", from.element, to.element),

    query() {
      const [first, last] = [from.minute("00:00"), to.minute("23:59")];
      if (first && last && first > last) throw new Error("“From” is later than “Until”.");
      return {
        since: first && first.toISOString(),
        until: last && new Date(last.getTime() + MINUTE).toISOString(),
      };
    },
  };
}

/** For the lists whose own `since` and `until` go by when the service made the record. */
export const asCaptured = ({ since, until }) => ({ captured_since: since, captured_until: until });

function end(label) {
  const limits = { min: "1971-01-01", max: "9998-12-31" };
  const day = remembered(`${label} day`, h("input", { type: "date", ...limits }));
  const time = h("input", { type: "time", "aria-label": `${label}: time of day (optional)` });
  remembered(`${label} time`, time);
  time.addEventListener("input", () => {
    if (time.value && !day.value && day.validity.valid) enter(day, localDay(Date.now()));
  });
  day.addEventListener("input", () => {
    if (!day.value && day.validity.valid && time.value) enter(time, "");
  });
  [day, time].forEach(tellWhenHalfFilled);
  const element = field(label, day);
  element.classList.add("period");
  element.append(time);
  return {
    element,

    minute(usualTime) {
      if (!day.validity.valid) throw new Error(`Finish the date in “${label}”, or clear it.`);
      if (!time.validity.valid) throw new Error(`Finish the time in “${label}”, or clear it.`);
      return day.value ? new Date(`${day.value}T${time.value || usualTime}`) : null;
    },
  };
}

/** Half a date has the same value as none, so the browser sends no `input` between the two. */
function tellWhenHalfFilled(input) {
  let wasHalfFilled = false;
  input.addEventListener("keyup", () => {
    if (input.validity.badInput === wasHalfFilled) return;
    wasHalfFilled = input.validity.badInput;
    input.dispatchEvent(new Event("input", { bubbles: true }));
  });
}
