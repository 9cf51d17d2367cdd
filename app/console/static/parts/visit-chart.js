// How many visits began in each hour of a day, or on each day of a longer period.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, localDay } from "../lib/format.js";

const HOUR = 3_600_000;
/** A day has 25 hours when the clocks go back. */
const MOST_HOURS = 25;
const MOST_DAYS = 32;
const MOST_LABELS = 8;

const HOURS = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit" });
const DAYS = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short" });

/** `show` takes the filters of the visits on show. An open or very long period has no chart. */
export function visitChart() {
  const element = h("section.card.chart", { "aria-label": "Chart of visits", hidden: true });
  let latest;

  async function show(filters) {
    const mine = (latest = Symbol());
    // While the list loads, the chart is blank but keeps its room.
    if (!filters) return element.classList.add("outdated");
    const hours =
      filters.since &&
      filters.until &&
      (Date.parse(filters.until) - Date.parse(filters.since)) / HOUR;
    const fits = hours && hours <= 24 * MOST_DAYS;
    const counts = fits && (await get("visits/counts", filters).catch(() => null));
    if (mine !== latest) return;
    element.classList.remove("outdated");
    element.hidden = !counts;
    if (counts)
      fill(element, draw(hours > MOST_HOURS ? byDay(counts.items) : byHour(counts.items)));
  }

  return { element, show };
}

const byHour = (counts) =>
  counts.map((each) => ({ ...each, label: HOURS.format(new Date(each.since)) }));

function byDay(counts) {
  return Object.values(Object.groupBy(counts, ({ since }) => localDay(since))).map((day) => ({
    ...totals(day),
    label: DAYS.format(new Date(day[0].since)),
  }));
}

function totals(counts) {
  const sum = (name) => counts.reduce((total, each) => total + each[name], 0);
  return { accepted: sum("accepted"), rejected: sum("rejected") };
}

function draw(columns) {
  const { accepted, rejected } = totals(columns);
  const most = Math.max(...columns.map((each) => each.accepted + each.rejected));
  const every = Math.ceil(columns.length / MOST_LABELS);
  return [
    h(
      "div.row.spread",
      h("h2", count(accepted + rejected, "visit")),
      h(
        "div.row.legend",
        h("span.info", `${accepted.toLocaleString()} recognised`),
        h("span.plain", `${rejected.toLocaleString()} not recognised`),
      ),
    ),
    h("p.hint.scale", { "aria-hidden": "true" }, Math.max(most, 1).toLocaleString()),
    h(
      "ol.bars",
      columns.map((each, i) => column(each, Math.max(most, 1), i % every === 0)),
    ),
  ];
}

function column({ label, accepted, rejected }, most, isLabelled) {
  const words = `${label}: ${accepted} recognised, ${rejected} not recognised`;
  function bar(tone, number) {
    const element = h(`span.${tone}`);
    element.style.height = `${(100 * number) / most}%`;
    return number > 0 && element;
  }
  return h(
    "li",
    { title: words, "aria-label": words, "data-label": isLabelled && label },
    bar("plain", rejected),
    bar("info", accepted),
  );
}
