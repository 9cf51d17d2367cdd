// A long list that is fetched a page at a time. Its rows are always those of the filters on show.

import { fill, h } from "./dom.js";
import { button, notice } from "./widgets.js";

const TYPING_MILLISECONDS = 250;

/**
 * `filters()` reads the page's fields, and may throw to say what is wrong with them.
 * `load(offset, isWanted, filters, firstPage)` gives `{items, total}`, and `next` if it read more
 * than it returns. Each item is rendered into `list`. `frame` surrounds that, as a table does.
 * `onShown` gets `{filters, page}` when a first page shows, and null when it is taken away.
 * `memory` is an object from `recall`, by which the list comes back as long as it was.
 */
export function listing({
  list,
  frame = list,
  filters = () => ({}),
  load,
  render,
  describe,
  whenEmpty,
  onShown = () => {},
  memory = {},
}) {
  const summary = h("p.muted", { role: "status" });
  const message = h("div.stack");
  const more = button("Show more", showMore, { hidden: true });
  let view = null;
  let offset = 0;
  let total = 0;
  let latest;
  let typing;

  function unseen(items) {
    const shown = new Set([...list.children].map((child) => child.dataset.id));
    return items
      .filter((item) => !shown.has(item.id))
      .map((item) => {
        const element = render(item);
        element.dataset.id = item.id;
        return element;
      });
  }

  function update() {
    const shown = list.children.length;
    frame.hidden = shown === 0;
    more.hidden = offset >= total;
    fill(summary, shown > 0 && describe({ shown, total, read: offset }));
    fill(message, shown === 0 && whenEmpty());
  }

  /** Takes the rows away, and with them every reply that is still to come. */
  function clear(instead = h("p.loading", "Loading…")) {
    clearTimeout(typing);
    latest = view = null;
    frame.hidden = more.hidden = true;
    fill(list);
    fill(summary);
    fill(message, instead);
    onShown(null);
  }

  /** Reads pages from `start` until it has passed `end`. Null if a later request overtook it. */
  async function read(wanted, start, end) {
    const mine = (latest = Symbol());
    const isWanted = () => latest === mine;
    const pages = [];
    try {
      for (let next = start; isWanted();) {
        const page = await load(next, isWanted, wanted, start ? view.page : pages[0]);
        pages.push(page);
        const before = next;
        next = page.next ?? next + page.items.length;
        if (next === before || next > end || next >= page.total) {
          return isWanted() ? { pages, next } : null;
        }
      }
    } catch (error) {
      if (isWanted()) throw error;
    }
    return null;
  }

  function append({ pages, next }) {
    const before = list.children.length;
    for (const page of pages) list.append(...unseen(page.items));
    [offset, total] = [next, pages.at(-1).total];
    update();
    return list.children[before];
  }

  async function showMore() {
    const start = offset;
    const found = await read(view.filters, start, start);
    if (!found) return;
    memory.lastPage = start;
    const first = append(found);
    first?.setAttribute("tabindex", -1);
    first?.focus();
  }

  /** Reads the list again. The rows stay meanwhile, unless the filters are no longer theirs. */
  async function reload() {
    try {
      const wanted = filters();
      if (!view || JSON.stringify(wanted) !== JSON.stringify(view.filters)) clear();
      const found = await read(wanted, 0, memory.lastPage ?? 0);
      if (!found) return;
      view = { filters: wanted, page: found.pages[0] };
      fill(list);
      append(found);
      onShown(view);
    } catch (error) {
      const again = error.document && h("div.row", button("Try again", reload));
      clear([h("div", { role: "alert" }, notice("bad", error.message)), again]);
    }
  }

  return {
    element: h("div.stack", summary, message, frame, h("div.row.centred", more)),
    summary,
    reload,

    /** `{filters, page}` of the rows on show, or null. Whatever acts on the list must use this. */
    get view() {
      return view;
    },

    /** The `input` listener of the filters' fields. It waits for a pause in typing. */
    changed({ target }) {
      clear();
      memory.lastPage = 0;
      const isTyped = !["checkbox", "radio", "select-one"].includes(target.type);
      typing = setTimeout(reload, isTyped ? TYPING_MILLISECONDS : 0);
    },

    /** Puts newer items first. Old ones drop off the end, so a page left open does not grow. */
    prepend(items, most) {
      if (!view) return;
      const kept = Math.max(most, list.children.length);
      const added = unseen(items);
      list.prepend(...added);
      while (list.children.length > kept) list.lastChild.remove();
      [offset, total] = [list.children.length, total + added.length];
      update();
    },
  };
}
