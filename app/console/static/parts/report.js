// The site report in a sentence, and its one step.

import { h } from "../lib/dom.js";
import { nameOf, percent } from "../lib/format.js";
import { notice } from "../lib/widgets.js";

/** Where each step is taken. Any other needs no page. */
const PLACES = {
  enrol_people: ["Enrol people", "#/enrol"],
  await_visits: ["See the cameras", "#/cameras"],
  check_enrolment: ["Try a photo", "#/try"],
  few_faces: ["See the cameras", "#/cameras"],
  small_faces: ["See the cameras", "#/cameras"],
  blurred_faces: ["See the cameras", "#/cameras"],
  add_photos: ["See the people", "#/people"],
  add_strangers: ["Add known strangers", "#/calibration"],
};

/** From this share of missed visits, the summary is a warning. */
const WORRYING = 0.1;

export const between = ({ low, high }, show = percent) =>
  low === high ? show(low) : `${show(low)} to ${show(high)}`;

/** What to do, with a link to where. */
export function stepText({ step, people }) {
  const [first] = people;
  const [label, href] =
    step.code === "renew_photos"
      ? [["Start with ", nameOf(first)], `#/people/${first.id}`]
      : (PLACES[step.code] ?? []);
  return [step.detail, href && [" ", h("a.whole", { href }, label)]];
}

/** The headline and the step, or null while there is neither. */
export function reportSummary(report) {
  const { miss_rate: missed, step } = report;
  if (!missed && ["enrol_people", "await_visits"].includes(step.code)) return null;
  const headline = missed
    ? `About ${percent(missed.estimate)} of enrolled people's visits are missed (${between(missed)}).`
    : "Hardly anyone is being recognised.";
  return notice(
    !missed || missed.estimate >= WORRYING ? "warning" : "info",
    h("p", h("strong", headline), " ", h("a.whole", { href: "#/report" }, "See the report")),
    step.code !== "none" && h("p", stepText(report)),
  );
}
