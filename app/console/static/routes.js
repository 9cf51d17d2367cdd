// The pages, and who sees them. The API enforces the roles: this only hides what would be refused.

import { calibrationPage } from "./pages/calibration.js";
import { enrolPage } from "./pages/enrol.js";
import { eventsPage } from "./pages/events.js";
import { healthPage } from "./pages/health.js";
import { keysPage } from "./pages/keys.js";
import { learntPage } from "./pages/learnt.js";
import { overviewPage } from "./pages/overview.js";
import { peoplePage } from "./pages/people.js";
import { personPage } from "./pages/person.js";
import { reviewPage } from "./pages/review.js";
import { tryPage } from "./pages/try.js";

const OPERATORS = ["operator", "admin"];
const people = (visit) => (visit.id ? personPage(visit) : peoplePage(visit));

const PAGES = [
  { path: "overview", title: "Overview", roles: OPERATORS, render: overviewPage },
  { path: "people", title: "People", roles: OPERATORS, render: people },
  { path: "enrol", title: "Enrol", roles: OPERATORS, render: enrolPage },
  { path: "try", title: "Try a photo", roles: ["device", "camera", ...OPERATORS], render: tryPage },
  { path: "review", title: "Review", roles: OPERATORS, render: reviewPage },
  { path: "learnt", title: "Learnt", roles: OPERATORS, render: learntPage },
  { path: "events", title: "Events", roles: OPERATORS, render: eventsPage },
  { path: "calibration", title: "Calibration", roles: OPERATORS, render: calibrationPage },
  { path: "keys", title: "Keys", roles: ["admin"], render: keysPage },
  { path: "health", title: "Health", roles: ["monitor"], render: healthPage },
];

export function pagesFor(role) {
  return PAGES.filter((page) => page.roles.includes(role));
}

/** An address is `#/path` or `#/path/ID`, where the ID is a person's opaque one. */
export function findPage(hash, role) {
  if (hash.length <= 2) return { page: pagesFor(role)[0] };
  const [, path, id] = hash.match(/^#\/([a-z]+)(?:\/(\w[\w.-]*))?$/) ?? [];
  return { page: PAGES.find((page) => page.path === path), id };
}
