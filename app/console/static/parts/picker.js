// Choosing one enrolled person.

import { get } from "../lib/api.js";
import { afterTyping, h, uniqueId } from "../lib/dom.js";
import { count, fullName } from "../lib/format.js";
import { listing } from "../lib/listing.js";
import { field, textInput } from "../lib/widgets.js";
import { portrait } from "./pictures.js";

const CHOICES = 6;

/** A search box over radio buttons. `chosen()` throws if there is no choice yet. */
export function personPicker({ except, first = "" }) {
  const group = uniqueId();
  let picked = null;
  const onkeydown = (event) => {
    if (!["Enter", "ArrowDown"].includes(event.key)) return;
    event.preventDefault();
    const radio = matches.element.querySelector("input");
    radio?.focus();
    radio?.click();
  };
  const search = textInput({
    type: "search",
    value: first,
    onkeydown,
    oninput: afterTyping(() => matches.reload()),
  });
  const matches = listing({
    list: h("div.options", { role: "radiogroup", "aria-label": "People" }),
    async load(offset) {
      const page = await get("identities", { q: search.value, limit: CHOICES, offset });
      const items = page.items.filter(({ id }) => id !== except);
      return { items, total: page.total, next: offset + page.items.length };
    },
    render(person) {
      const checked = person.id === picked?.id;
      const onchange = () => (picked = person);
      const radio = h("input", { type: "radio", name: group, checked, onchange });
      return h("label.choice", radio, portrait(person), h("span", fullName(person)));
    },
    describe: ({ shown }) => `${count(shown, "person", "people")} shown`,
    whenEmpty: () => h("p.muted", "Nobody else matches."),
  });
  matches.reload();
  return {
    element: h("div.stack", field("Search by name or ID", search), matches.element),
    chosen() {
      // A choice that a later search has hidden must not be acted on.
      if (!matches.element.querySelector(":checked")) throw new Error("Choose a person first.");
      return picked;
    },
  };
}
