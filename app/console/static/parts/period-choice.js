// A period by its name, such as today. It is worked out at each use, so it follows midnight.

import { remembered } from "../lib/memory.js";
import { field, select } from "../lib/widgets.js";
import { periodFields } from "./period.js";

const NAMES = {
  today: "Today",
  yesterday: "Yesterday",
  week: "The last 7 days",
  any: "Any time",
  other: "Other dates…",
};

/** The first day, and the day after the last, counted from today. */
const DAYS = { today: [0, 1], yesterday: [-1, 0], week: [-6, 1] };

export function whenFields(usual) {
  const choice = select(NAMES);
  choice.value = usual;
  remembered("when", choice);
  const period = periodFields();
  const reveal = () => (period.element.hidden = choice.value !== "other");
  choice.addEventListener("input", reveal);
  reveal();
  return {
    elements: [field("When", choice), period.element],
    query() {
      if (choice.value === "other") return period.query();
      const [since, until] = DAYS[choice.value]?.map(midnight) ?? [];
      return { since, until };
    },
  };
}

function midnight(days) {
  const now = new Date();
  return new Date(now.getFullYear(), now.getMonth(), now.getDate() + days).toISOString();
}
