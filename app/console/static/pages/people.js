import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, date, headcount, nameOf } from "../lib/format.js";
import { listing } from "../lib/listing.js";
import { recall, remembered } from "../lib/memory.js";
import {
  badge,
  checkbox,
  choice,
  empty,
  field,
  linkButton,
  page,
  textInput,
} from "../lib/widgets.js";
import { CAUTIONS, explain } from "../lib/words.js";
import { portrait } from "../parts/pictures.js";

const PAGE = 24;

export async function peoplePage({ signal }) {
  const search = remembered("search", textInput({ type: "search" }));
  const troubled = remembered("troubled", checkbox());
  const pageAt = (offset, q) => get("identities", { q, cautions: true, limit: PAGE, offset });

  /** Cautions cost the service a search for each person, so it cannot filter by them. */
  async function scanFrom(next, q, isWanted) {
    const items = [];
    for (;;) {
      const { items: batch, total } = await pageAt(next, q);
      items.push(...batch.filter((person) => person.cautions.length));
      next += batch.length;
      const done = next >= total || !batch.length || items.length >= PAGE;
      if (done || signal.aborted || !isWanted()) return { items, total, next };
      fill(people.summary, `Checked ${next.toLocaleString()} of ${total.toLocaleString()}…`);
    }
  }

  const people = listing({
    list: h("ul.people"),
    memory: recall("list"),
    filters: () => ({ q: search.value.trim(), onlyTroubled: troubled.checked }),
    load: (offset, isWanted, { q, onlyTroubled }) =>
      onlyTroubled ? scanFrom(offset, q, isWanted) : pageAt(offset, q),
    render: personCard,
    describe: ({ shown, total, read }) =>
      troubled.checked ? `${shown} of the ${headcount(read)} checked` : headcount(total),
    whenEmpty: () => nobody(search.value, troubled.checked),
  });
  await people.reload();
  return page(
    {
      title: "People",
      intro: "Everyone whom the service can recognise.",
      actions: linkButton("Enrol a person", "#/enrol", "primary"),
    },
    h(
      "div.filters",
      { role: "search", oninput: people.changed },
      field("Search by name or ID", search),
      choice(troubled, "Only those who need attention"),
    ),
    people.element,
  );
}

function nobody(search, onlyTroubled) {
  if (search) return empty({ icon: "people", title: "Nobody matches", text: "Try fewer letters." });
  if (onlyTroubled) {
    const text = "Everyone has a clear photo, and nobody looks like someone else.";
    return empty({ icon: "good", title: "Nobody needs attention", text });
  }
  const text = "People appear here once you have added photos of them.";
  return empty({ icon: "people", title: "Nobody is enrolled yet", text });
}

function personCard(person) {
  const samples = Object.values(person.counts).reduce((sum, each) => sum + each, 0);
  const cautions = [...new Set(person.cautions.map(({ code }) => code))];
  const words = h(
    "div",
    h("strong", nameOf(person)),
    h("p.hint", person.name && [h("bdi", person.identity), " · "], count(samples, "sample")),
    h(
      "div.row.tight",
      cautions.map((code) => badge("warning", explain(CAUTIONS, code))),
      person.expires_at && badge("plain", ["Until ", date(person.expires_at)]),
    ),
  );
  return h("li", h("a.media", { href: `#/people/${person.id}` }, portrait(person), words));
}
