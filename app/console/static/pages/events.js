// The audit trail, with new sightings arriving as they happen.

import { download, get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { listing } from "../lib/listing.js";
import { recall, remembered } from "../lib/memory.js";
import { follow } from "../lib/stream.js";
import {
  button,
  checkbox,
  choice,
  empty,
  field,
  liveBadge,
  page,
  select,
  table,
  textInput,
} from "../lib/widgets.js";
import { EVENT_KINDS } from "../lib/words.js";
import { HEADINGS, eventRow, timeOf } from "../parts/event.js";
import { personLink } from "../parts/people.js";
import { asCaptured, periodFields } from "../parts/period.js";

const PAGE = 50;
const MOST_LIVE = 200;

/** A kind of event, or a kind and a decision. */
const SHOWN = {
  "": "Everything",
  identify: "All sightings and tries",
  "identify accept": "Sightings, recognised",
  "identify reject": "Sightings, not recognised",
  ...Object.fromEntries(Object.entries(EVENT_KINDS).filter(([kind]) => kind !== "identify")),
};

/** With an id, only that person's. */
export async function eventsPage({ id, signal }) {
  const person = id && (await get(`identities/${id}`));
  const shown = remembered("shown", select(SHOWN));
  const camera = remembered("camera", textInput({ placeholder: "Its exact name" }));
  const period = periodFields();
  const live = remembered("live", checkbox({ checked: true, onchange: () => events.reload() }));
  const connection = h("span", { role: "status" });
  const save = button("Download as CSV", () =>
    download("events/export", "events.csv", events.view.filters),
  );
  let following = new AbortController();
  signal.addEventListener("abort", () => following.abort());

  function filters() {
    const [kind, decision] = shown.value.split(" ");
    const when = asCaptured(period.query());
    return { kind, decision, identity_id: id, camera: camera.value.trim(), ...when };
  }

  async function load(offset, _, wanted) {
    // Read before the list, so that nothing falls between the list and the stream.
    const newest = offset === 0 && (await get("events", { limit: 1 })).items[0];
    const found = await get("events", { ...wanted, limit: PAGE, offset });
    return { ...found, after: newest?.sequence ?? 0 };
  }

  function onShown(view) {
    save.disabled = !view;
    following.abort();
    following = new AbortController();
    fill(connection);
    if (!view || signal.aborted) return;
    const { kind, captured_since: since, captured_until: until, ...query } = view.filters;
    live.disabled = !["", "identify"].includes(kind);
    if (live.disabled || !live.checked) return;
    function isWanted(event) {
      const at = new Date(timeOf(event));
      return (!since || at >= new Date(since)) && (!until || at < new Date(until));
    }
    follow("events/stream", {
      query,
      after: view.page.after,
      signal: following.signal,
      onEvents: (arrived) => events.prepend(arrived.filter(isWanted).reverse(), MOST_LIVE),
      onConnected: (isUp) => fill(connection, liveBadge(isUp)),
    });
  }

  const frame = table(HEADINGS);
  const events = listing({
    list: frame.tBodies[0],
    frame: h("div.card", frame),
    memory: recall("list"),
    filters,
    load,
    onShown,
    render: eventRow,
    describe: ({ total }) => `${count(total, "event")}, last recorded first`,
    whenEmpty: () =>
      empty({
        icon: "events",
        title: "No events",
        text: "Every sighting and every change is recorded. None fits these filters yet.",
      }),
  });
  // A busy camera would have a screen reader recite the count without end.
  events.summary.removeAttribute("role");

  await events.reload();
  return page(
    {
      title: "Events",
      intro: person ? ["For ", personLink(id, person)] : "Every sighting, and every change made.",
      actions: save,
    },
    h(
      "div.filters",
      { oninput: events.changed },
      field("Show", shown),
      field("Camera", camera),
      period.element,
    ),
    h("div.row", choice(live, "Show new sightings as they happen"), connection),
    events.element,
  );
}
