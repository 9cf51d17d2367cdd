import { get } from "../lib/api.js";
import { h, refreshPage } from "../lib/dom.js";
import { NONE, count, headcount, moment, percent } from "../lib/format.js";
import { remembered } from "../lib/memory.js";
import { badge, card, field, figure, notice, page, select, table } from "../lib/widgets.js";
import { personLink } from "../parts/people.js";
import { between, stepText } from "../parts/report.js";

const DAY = 86_400_000;
const PERIODS = { 1: "The last 24 hours", 7: "The last 7 days", 30: "The last 30 days" };

const VIEWS = {
  clear_face: "A clear face",
  fair_face: "A fair face",
  poor_face: "A small or blurred face",
  no_face: "No face",
  not_compared: "Nothing to compare",
};
const PROBLEMS = {
  few_faces: "Seldom sees a face",
  small_faces: "Faces too small",
  blurred_faces: "Faces blurred",
};

const whole = (number) => Math.round(number).toLocaleString();

export async function reportPage() {
  const days = remembered("days", Object.assign(select(PERIODS), { value: 7 }));
  days.addEventListener("change", refreshPage);
  const report = await get("report", { since: new Date(Date.now() - days.value * DAY).toJSON() });
  return page(
    {
      title: "Report",
      intro: "How well people are recognised here, and what would help most.",
      actions: field("Period", days),
    },
    report.truncated &&
      notice("info", "This covers only the newest sightings, since ", moment(report.since), "."),
    report.miss_rate ? headline(report) : tooLittle(report),
    card("What would help most", h("p", stepText(report))),
    report.visits > 0 && [cameras(report), people(report), views(report)],
    report.miss_rate && method(report),
  );
}

function notedFigure(label, value, note) {
  const element = figure(label, value);
  element.append(h("span.hint", note));
  return element;
}

function headline(report) {
  const { miss_rate: missed, false_accepts: wrong } = report;
  return h(
    "div.figures",
    notedFigure(
      "Enrolled people's visits missed",
      percent(missed.estimate),
      `Most likely ${between(missed)}, or ${between(report.misses, whole)} visits`,
    ),
    notedFigure(
      "Strangers wrongly recognised",
      whole(wrong.estimate),
      `Most likely ${between(wrong, whole)}, or ${between(report.false_accept_rate)} of their visits`,
    ),
    notedFigure("Visits", whole(report.visits), `${whole(report.recognised)} were recognised`),
  );
}

function tooLittle({ visits, recognised }) {
  return notice(
    "info",
    h("strong", "Too little to estimate the misses. "),
    `This period has ${count(visits, "visit")}, with ${whole(recognised)} recognised. `,
    "It takes about ten recognised people, or a few people on several days.",
  );
}

const ranged = (estimate, show = percent) =>
  estimate
    ? [show(estimate.estimate), " ", h("span.hint.whole", `(${between(estimate, show)})`)]
    : h("span.muted", "Too few to tell");

function cameras(report) {
  const rows = report.cameras.map((camera) => [
    h("strong", h("bdi", camera.camera ?? "No camera named")),
    whole(camera.visits),
    ranged(camera.miss_rate),
    ranged(camera.false_accepts, whole),
    [
      camera.problems.map((problem) => [badge("warning", PROBLEMS[problem]), " "]),
      h(
        "p.hint",
        `In ${percent(camera.with_face)} of visits`,
        camera.face_width && `, about ${whole(camera.face_width)} pixels wide`,
      ),
    ],
  ]);
  return card(
    "Cameras",
    table(["Camera", "Visits", "Missed", "Wrongly recognised", "Faces"], rows),
  );
}

function people(report) {
  const rows = report.people.map((person) => [
    personLink(person.id, person),
    h("span.unbroken", `${count(person.recognised, "time")} (usual: ${whole(person.usual)})`),
    person.detail,
  ]);
  const more = report.seldom_recognised - rows.length;
  const seen = `${whole(report.people_recognised)} of ${headcount(report.enrolled)}`;
  return card(
    "People who are seldom recognised",
    h("p.muted", `Recognised at least once: ${seen}.`, !rows.length && " Nobody stands out."),
    rows.length > 0 && table(["Person", "Recognised", "Why"], rows),
    more > 0 && h("p.hint", `And ${whole(more)} more.`),
  );
}

function views(report) {
  const rows = report.views.map((view) => [
    h("strong", VIEWS[view.view]),
    whole(view.visits),
    whole(view.recognised),
    view.miss_rate ? ranged(view.miss_rate) : NONE,
  ]);
  return card(
    "What the visits showed",
    table(["Best view", "Visits", "Recognised", "Missed"], rows),
  );
}

function method({ ruled_misses: missed, ruled_wrong: wrong }) {
  return h(
    "p.hint",
    "These are estimates, since nobody tells dprime who came. It compares the scores of the " +
      "visits that it did not recognise with those of strangers, and takes people without a " +
      "visible face to be enrolled about as often as the rest. A sighting that is not part of a " +
      "visit counts as one. Tries do not count.",
    missed + wrong > 0 &&
      ` Verdicts have shown ${whole(missed)} missed and ${whole(wrong)} wrongly recognised.`,
  );
}
