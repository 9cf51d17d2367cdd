import { download, get, remove } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { count, decimal, fullName, nameOf } from "../lib/format.js";
import {
  badge,
  button,
  card,
  linkButton,
  notice,
  page,
  shareBar,
  table,
  toast,
} from "../lib/widgets.js";
import { SOURCES, channelName, explain } from "../lib/words.js";
import { detailFacts, editDetails, mergeDuplicate } from "../parts/details.js";
import { dismissEnrolmentsOf } from "../parts/enrolment.js";
import { cautionText } from "../parts/people.js";
import { sampleTile } from "../parts/samples.js";

export async function personPage({ id }) {
  const person = await get(`identities/${id}`);
  const actions = [
    linkButton("Add photos", `#/enrol/${id}`, "primary"),
    button("Edit", () => editDetails(person)),
    linkButton("Their visits", `#/today/${id}`),
    linkButton("Their events", `#/events/${id}`),
  ];
  return page(
    { title: nameOf(person), intro: h("a", { href: "#/people" }, "All people"), actions },
    person.cautions.map((caution) => notice("warning", cautionText(caution))),
    h("div.columns", card("Details", detailFacts(person)), profile(person)),
    samples(person),
    card(
      "Their record",
      h("p.muted", "An export holds their pictures and measurements. Keep it as safe as a key."),
      h(
        "div.row",
        button("Export their data", () => download(`identities/${id}/export`, `person-${id}.json`)),
        button("Merge a duplicate", () => mergeDuplicate(person)),
        button("Erase", () => erase(person), { class: "danger" }),
      ),
    ),
  );
}

function profile({ profile }) {
  const title = "What they are recognised by";
  const weights = Object.entries(profile?.weights ?? {});
  if (!weights.length) {
    const text = "This appears once this person has samples and enough people are enrolled.";
    return card(title, h("p.muted", text));
  }
  const rows = weights.map(([name, weight]) => [
    channelName(name),
    decimal(profile.dprime[name], 1),
    shareBar(weight),
  ]);
  const meaning =
    "The higher the number, the better that clue tells this person from everyone else, " +
    "and the more it counts when they are recognised.";
  return card(title, table(["Clue", "How distinct", "Counts for"], rows), h("p.hint", meaning));
}

function samples({ id, exemplars }) {
  const isLearnt = ({ source }) => source === "admitted";
  const tile = (sample) =>
    sampleTile(sample, badge(isLearnt(sample) ? "info" : "plain", explain(SOURCES, sample.source)));
  return card(
    `Samples (${exemplars.length})`,
    exemplars.length
      ? h("ul.tiles", exemplars.map(tile))
      : h("p.muted", "With no samples, this person cannot be recognised. Add photos."),
    exemplars.some(isLearnt) && h("div.row", linkButton("Undo what was learnt", `#/learnt/${id}`)),
  );
}

async function erase(person) {
  const submit = () => remove(`identities/${person.id}`);
  const samples = count(person.exemplars.length, "sample");
  const erased = await ask(
    { title: "Erase this person?", label: "Erase for good", danger: true, submit },
    h("p", h("strong", fullName(person)), ` will be erased, with their details and ${samples}.`),
    h("p", "Their past events stay, without their name. This cannot be undone."),
  );
  if (!erased) return;
  dismissEnrolmentsOf(person);
  toast("The person was erased.");
  location.replace("#/people");
}
