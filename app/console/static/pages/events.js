// The audit trail, with new sightings arriving as they happen.

import { download, get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { listing } from "../lib/listing.js";
import { followDecisions } from "../lib/stream.js";
import {
  badge,
  button,
  checkbox,
  choice,
  empty,
  field,
  page,
  select,
  table,
  textInput,
} from "../lib/widgets.js";
import { EVENT_KINDS } from "../lib/words.js";
import { HEADINGS, eventRow } from "../parts/event.js";
import { personLink } from "../parts/people.js";
import { periodFields } from "../parts/period.js";

const PAGE = 50;
const MOST_LIVE = 200;

/** A kind of event, or a kind and a decision. */
const SHOWN = {
  "": "Everything",
  identify: "All sightings",
  "identify accept": "Sightings, recognised",
  "identify reject": "Sightings, not recognised",
  ...Object.fromEntries(Object.entries(EVENT_KINDS).filter(([kind]) => kind !== "identify")),
};

/** With an id, only that person's. */
export async function eventsPage({ id, signal }) {
  const person = id && (await get(`identities/${id}`));
  const shown = select(SHOWN);
  const camera = textInput({ placeholder: "Its exact name" });
  const period = periodFields();
  const live = checkbox({ checked: true, onchange: () => (live.checked ? reload() : stop()) });
  const connection = h("span", { role: "status" });
  let following = new AbortController();
  signal.addEventListener("abort", stop);

  function query() {
    const [kind, decision] = shown.value.split(" ");
    return { kind, decision, identity_id: id, camera: camera.value.trim(), ...period.query() };
  }

  const frame = table(HEADINGS);
  const events = listing({
    list: frame.tBodies[0],
    frame: h("div.card", frame),
    load: (offset) => get("events", { ...query(), limit: PAGE, offset }),
    render: eventRow,
    describe: ({ total }) => `${count(total, "event")}, newest first`,
    whenEmpty: () =>
      empty({
        icon: "events",
        title: "No events",
        text: "Every sighting and every change is recorded. None fits these filters yet.",
      }),
  });
  // A busy camera would have a screen reader recite the count without end.
  events.summary.removeAttribute("role");

  function stop() {
    following.abort();
    following = new AbortController();
    fill(connection);
  }

  async function reload() {
    stop();
    const mine = following.signal;
    // Read before the list, so that nothing falls between the list and the stream.
    const newest = await get("events", { limit: 1 }).catch(() => null);
    await events.reload();
    const { kind, since, until, ...filters } = query();
    const canBeLive = ["", "identify"].includes(kind) && !until;
    live.disabled = !canBeLive;
    if (!canBeLive || !live.checked || !newest || signal.aborted) return;
    const isWanted = (event) => !since || new Date(event.at) >= new Date(since);
    followDecisions({
      query: filters,
      after: newest.items[0]?.sequence ?? 0,
      signal: mine,
      onEvents: (arrived) => events.prepend(arrived.filter(isWanted).reverse(), MOST_LIVE),
      onConnected: (isUp) =>
        fill(connection, isUp ? badge("good", "Live") : badge("warning", "Reconnecting…")),
    });
  }

  await reload();
  return page(
    {
      title: "Events",
      intro: person ? ["For ", personLink(id, person)] : "Every sighting, and every change made.",
      actions: button("Download as CSV", () => download("events/export", "events.csv", query())),
    },
    h(
      "div.filters",
      { onchange: reload },
      field("Show", shown),
      field("Camera", camera),
      period.elements,
    ),
    h("div.row", choice(live, "Show new sightings as they happen"), connection),
    events.element,
  );
}
