// Choosing one enrolled person.

import { get } from "../lib/api.js";
import { h, uniqueId } from "../lib/dom.js";
import { fullName, headcount } from "../lib/format.js";
import { listing } from "../lib/listing.js";
import { field, textInput } from "../lib/widgets.js";
import { portrait } from "./pictures.js";

const CHOICES = 5;

/** A search box over radio buttons. `chosen()` throws unless a person on show is chosen. */
export function personPicker({ except, first = "" }) {
  const group = uniqueId();
  let picked = null;
  let wantsFirst = false;

  /** Pressed before the matches have come, it takes effect when they do. It never submits. */
  function onkeydown(event) {
    if (!["Enter", "ArrowDown"].includes(event.key)) return;
    event.preventDefault();
    wantsFirst = true;
    if (matches.view) chooseFirst();
  }

  function chooseFirst() {
    wantsFirst = false;
    const radio = matches.element.querySelector("input");
    radio?.focus();
    radio?.click();
  }

  function oninput(event) {
    [picked, wantsFirst] = [null, false];
    matches.changed(event);
  }

  const search = textInput({ type: "search", value: first, onkeydown, oninput });
  const matches = listing({
    list: h("div.options", { role: "radiogroup", "aria-label": "People" }),
    filters: () => ({ q: search.value.trim() }),
    async load(offset, _, filters) {
      const page = await get("identities", { ...filters, limit: CHOICES, offset });
      const items = page.items.filter(({ id }) => id !== except);
      return { items, total: page.total, next: offset + page.items.length };
    },
    render(person) {
      const radio = h("input", { type: "radio", name: group, onchange: () => (picked = person) });
      return h("label.choice", radio, portrait(person), h("span", fullName(person)));
    },
    describe: ({ shown }) => `${headcount(shown)} shown`,
    whenEmpty: () => h("p.muted", "Nobody else matches."),
    onShown: (view) => view && wantsFirst && chooseFirst(),
  });
  matches.reload();
  return {
    element: h("div.stack.picker", field("Search by name or ID", search), matches.element),
    chosen() {
      if (!picked) throw new Error("Choose a person first.");
      return picked;
    },
  };
}
