// The samples that the service learnt by itself.

import { get, remove } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { listing } from "../lib/listing.js";
import { recall } from "../lib/memory.js";
import { button, empty, page, toast } from "../lib/widgets.js";
import { personLink } from "../parts/people.js";
import { asCaptured, periodFields } from "../parts/period.js";
import { sampleTile } from "../parts/samples.js";

const PAGE = 30;

/** A moment after the newest of a list was learnt. Whatever is learnt later is no part of it. */
const endOf = ({ items }) => new Date(Date.parse(items[0].created_at) + 1).toISOString();

/** With an id, only that person's. */
export async function learntPage({ id }) {
  const person = id && (await get(`identities/${id}`));
  const period = periodFields();
  const undo = button("Undo all of these", undoAll, { class: "danger" });
  const samples = listing({
    list: h("ul.tiles"),
    memory: recall("list"),
    filters: () => ({ identity_id: id, ...asCaptured(period.query()) }),
    load(offset, _, filters, firstPage) {
      const until = firstPage && endOf(firstPage);
      return get("admissions", { ...filters, until, limit: PAGE, offset });
    },
    render: (sample) => sampleTile(sample, h("strong", personLink(sample.identity_id, sample))),
    describe: ({ total }) => `${count(total, "sample")}, last learnt first`,
    whenEmpty: () =>
      empty({
        icon: "learnt",
        title: "Nothing learnt",
        text: "When a match is very sure, the service keeps it as a sample, and it shows here.",
      }),
    onShown: (view) => (undo.disabled = !view?.page.total),
  });

  async function undoAll() {
    const { filters, page: shown } = samples.view;
    const counted = { ...filters, until: endOf(shown), at_most: shown.total };
    let removed;
    const submit = async () => ({ removed } = await remove("admissions", counted));
    const title = `Remove ${count(shown.total, "learnt sample")}?`;
    const text = "Samples that an operator enrolled or confirmed stay as they are.";
    if (await ask({ title, label: "Remove", danger: true, submit }, h("p", text))) {
      toast(`Removed ${count(removed.length, "sample")}.`);
      element.querySelector("h1").focus();
    }
    await samples.reload();
  }

  await samples.reload();
  const intro = person
    ? ["Samples that the service added to ", personLink(id, person), " by itself."]
    : "Samples that the service added by itself. Remove any that show the wrong person.";
  const element = page(
    { title: "Learnt", intro, actions: undo },
    h("div.filters", { oninput: samples.changed }, period.element),
    samples.element,
  );
  return element;
}
