// The first page: what is happening at the site, and what to do next.

import { get } from "../lib/api.js";
import { fill, h, pause } from "../lib/dom.js";
import { remembered } from "../lib/memory.js";
import { follow } from "../lib/stream.js";
import { card, field, liveBadge, page, select, textInput } from "../lib/widgets.js";
import { personLink } from "../parts/people.js";
import { whenFields } from "../parts/period-choice.js";
import { siteState } from "../parts/site-state.js";
import { visitChart } from "../parts/visit-chart.js";
import { lastSeenList, visitList } from "../parts/visit-lists.js";

/** The lists follow each message, but no more often than this. Cameras send none when they fail. */
const BUSY_SECONDS = 1;
const QUIET_SECONDS = 5;

const SHOWN = { "": "Everyone", accept: "Recognised", reject: "Not recognised" };

/** With an id, only that person's visits. */
export async function todayPage({ id, signal }) {
  const person = id && (await get(`identities/${id}`));
  const search = remembered("search", textInput({ type: "search" }));
  const shown = remembered("shown", select(SHOWN));
  const when = whenFields(person ? "any" : "today");
  const connection = h("span", { role: "status" });

  const who = () => ({ identity_id: id, q: search.value.trim() });
  const chart = visitChart();
  const visits = visitList({
    filters: () => ({ ...who(), decision: shown.value, ...when.query() }),
    onShown: (view) => chart.show(view?.filters),
    onRuled: refresh,
  });
  // Where someone was last is worth knowing whichever day that was.
  const lastSeen = lastSeenList(who);
  const state = person ? null : siteState();

  function refresh() {
    return Promise.all([visits.refresh(), lastSeen.refresh(), state?.refresh()]);
  }

  function oninput(event) {
    visits.changed(event);
    if (event.target === search) lastSeen.changed(event);
  }

  await refresh();
  keepCurrent(refresh, signal, (isUp) => fill(connection, liveBadge(isUp)));
  const heading = person
    ? { title: "Visits", intro: ["Of ", personLink(id, person)] }
    : { title: "Today", intro: "Who came, when and where." };
  return page(
    { ...heading, actions: connection },
    state?.element,
    h(
      "div.filters",
      { role: "search", oninput },
      !person && [field("Search by name or ID", search), field("Show", shown)],
      when.elements,
    ),
    chart.element,
    h(
      "div.columns.visits-first",
      card("Visits", visits.element),
      card("Last seen", lastSeen.element),
    ),
  );
}

async function keepCurrent(refresh, signal, onConnected) {
  let due = 0;
  const soon = () => (due = 0);
  follow("visits/stream", {
    signal,
    onEvents: soon,
    onConnected(isUp) {
      onConnected(isUp);
      soon();
    },
  });
  for (await pause(BUSY_SECONDS); !signal.aborted; await pause(BUSY_SECONDS)) {
    if (document.hidden || performance.now() < due) continue;
    due = performance.now() + 1000 * QUIET_SECONDS;
    await refresh();
  }
}
