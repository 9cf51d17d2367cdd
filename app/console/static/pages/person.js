import { download, get, patch, post, remove } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { h, refreshPage } from "../lib/dom.js";
import { count, date, decimal, fullName, moment, nameOf } from "../lib/format.js";
import {
  badge,
  button,
  card,
  facts,
  linkButton,
  notice,
  page,
  shareBar,
  table,
  toast,
} from "../lib/widgets.js";
import { SOURCES, channelName, explain } from "../lib/words.js";
import { cautionText, personFields } from "../parts/people.js";
import { personPicker } from "../parts/picker.js";
import { sampleTile } from "../parts/samples.js";

export async function personPage({ id }) {
  const person = await get(`identities/${id}`);
  const actions = [
    linkButton("Add photos", `#/enrol/${id}`, "primary"),
    button("Edit", () => edit(person)),
    linkButton("Their events", `#/events/${id}`),
  ];
  return page(
    { title: nameOf(person), intro: h("a", { href: "#/people" }, "All people"), actions },
    person.cautions.map((caution) => notice("warning", cautionText(caution))),
    h("div.columns", details(person), profile(person)),
    samples(person),
    card(
      "Their record",
      h("p.muted", "An export holds their pictures and measurements. Keep it as safe as a key."),
      h(
        "div.row",
        button("Export their data", () => download(`identities/${id}/export`, `person-${id}.json`)),
        button("Merge a duplicate", () => merge(person)),
        button("Erase", () => erase(person), { class: "danger" }),
      ),
    ),
  );
}

function details({ identity, consent, created_at, expires_at, metadata }) {
  const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  return card(
    "Details",
    facts([
      ["ID", h("bdi", identity)],
      ["Enrolled", date(created_at)],
      ["Consent", consent ? h("p.verbatim", consent) : h("span.muted", "No note")],
      ["Erase on", expires_at ? moment(expires_at) : h("span.muted", "No date is set")],
      ...Object.entries(metadata).map(([name, value]) => [name, asText(value)]),
    ]),
  );
}

function profile({ profile }) {
  const title = "What identifies them";
  const weights = Object.entries(profile?.weights ?? {});
  if (!weights.length) {
    const text = "Weights appear once this person has samples and enough people are enrolled.";
    return card(title, h("p.muted", text));
  }
  const rows = weights.map(([name, weight]) => [
    channelName(name),
    decimal(profile.dprime[name], 1),
    shareBar(weight),
  ]);
  const meaning =
    "The higher d′ is, the better a channel tells this person from everyone else. " +
    "The weight is that channel's share of their score.";
  return card(title, table(["Channel", "Distinctness (d′)", "Weight"], rows), h("p.hint", meaning));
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

async function edit(person) {
  const fields = personFields(person);
  const submit = () => patch(`identities/${person.id}`, fields.values());
  if (!(await ask({ title: "Edit details", label: "Save", submit }, fields.element))) return;
  toast("The details were saved.");
  refreshPage();
}

async function merge(person) {
  const lookalike = person.cautions.find((caution) => caution.other_identity);
  const picker = personPicker({ except: person.id, first: lookalike?.other_identity });
  let other;
  const choosing = { title: "Who is the duplicate?", label: "Continue" };
  if (!(await ask({ ...choosing, submit: () => (other = picker.chosen()) }, picker.element)))
    return;

  const submit = () => post(`identities/${person.id}/merge`, { other_id: other.id });
  const merged = await ask(
    { title: "Merge these two?", label: "Merge", danger: true, submit },
    h(
      "p",
      "The samples and events of ",
      h("strong", fullName(other)),
      " move to ",
      h("strong", fullName(person)),
      ".",
    ),
    h("p", "The duplicate is then erased. The earlier date of erasure applies, if either has one."),
    h("p", "This cannot be undone."),
  );
  if (!merged) return;
  toast("The two were merged.");
  refreshPage();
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
  toast("The person was erased.");
  location.replace("#/people");
}
