// Lists of visits, which are read again and again while an operator uses them.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, headcount, localDay, moment } from "../lib/format.js";
import { listing } from "../lib/listing.js";
import { recall } from "../lib/memory.js";
import { badge, button } from "../lib/widgets.js";
import { personLink } from "./people.js";
import { thumbnail } from "./pictures.js";
import { checkVisit, undoVerdict } from "./visit-verdict.js";

const PAGE = 20;
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });

const VERDICTS = {
  confirm: ["good", "Confirmed"],
  reassign: ["info", "Corrected"],
  deny: ["warning", "Wrongly recognised"],
};

export function visitList({ filters, onShown, onRuled }) {
  return liveList("visits", {
    filters,
    onShown,
    render: (visit) => visitRow(visit, onRuled),
    describe: ({ total }) => `${count(total, "visit")}, newest first`,
    whenEmpty: () => h("p.muted", "No visit fits. New ones appear here as they happen."),
  });
}

export function lastSeenList(filters) {
  return liveList("last seen", {
    filters: () => ({ ...filters(), latest: true }),
    render: (visit) => h("li", h("strong", who(visit)), whenAndWhere(visit.seen_at, visit)),
    describe: ({ total }) => `${headcount(total)}, on any day`,
    whenEmpty: () => h("p.muted", "Nobody who fits has been recognised yet."),
  });
}

/** A row that has not changed is used again, so that it keeps its picture and the focus. */
function liveList(name, { render, onShown, ...options }) {
  const list = h("ul.visits");
  let [rows, drawn] = [new Map(), new Map()];
  let focused = null;
  const visits = listing({
    ...options,
    list,
    memory: recall(name),
    async load(offset, _, filters) {
      const page = await get("visits", { ...filters, limit: PAGE, offset });
      focused = list.contains(document.activeElement) ? document.activeElement : null;
      return page;
    },
    render(visit) {
      const key = JSON.stringify(visit);
      drawn.set(key, rows.get(key) ?? render(visit));
      return drawn.get(key);
    },
    onShown(view) {
      [rows, drawn] = [drawn, new Map()];
      focused?.focus({ preventScroll: true });
      onShown?.(view);
    },
  });
  // A busy camera would have a screen reader recite the count without end.
  visits.summary.removeAttribute("role");
  return { element: visits.element, changed: visits.changed, refresh: visits.reload };
}

const who = (visit) =>
  visit.identity_id ? personLink(visit.identity_id, visit) : "Not recognised";

function whenAndWhere(iso, { camera }) {
  const isToday = localDay(iso) === localDay(Date.now());
  const time = isToday ? h("time", { datetime: iso }, CLOCK.format(new Date(iso))) : moment(iso);
  return h("p.hint", time, " · ", h("bdi", camera));
}

function visitRow(visit, onRuled) {
  const quiet = (label, act) => button(label, () => act(visit, onRuled), { class: "quiet" });
  return h(
    "li.media",
    thumbnail(visit.has_thumbnail && `visits/${visit.id}`, "The visit"),
    h(
      "div",
      h(
        "div.row.tight",
        h(visit.identity_id ? "strong" : "span.muted", who(visit)),
        visit.verdict && badge(...VERDICTS[visit.verdict]),
        !visit.ended_at && badge("plain", "In view"),
      ),
      whenAndWhere(visit.started_at, visit),
    ),
    visit.verdict_id
      ? quiet("Undo verdict", undoVerdict)
      : visit.event_id && quiet(visit.identity_id ? "Check" : "Name them", checkVisit),
  );
}
