// The pages, and who sees them. The API enforces the roles: this only hides what would be refused.

import { backupPage } from "./pages/backup.js";
import { calibrationPage } from "./pages/calibration.js";
import { camerasPage } from "./pages/cameras.js";
import { enrolPage } from "./pages/enrol.js";
import { eventsPage } from "./pages/events.js";
import { healthPage } from "./pages/health.js";
import { importPage } from "./pages/import.js";
import { keysPage } from "./pages/keys.js";
import { learntPage } from "./pages/learnt.js";
import { peoplePage } from "./pages/people.js";
import { personPage } from "./pages/person.js";
import { recognitionPage } from "./pages/recognition.js";
import { reportPage } from "./pages/report.js";
import { reviewPage } from "./pages/review.js";
import { todayPage } from "./pages/today.js";
import { tryPage } from "./pages/try.js";

const ADMINS = ["admin"];
const OPERATORS = ["operator", ...ADMINS];
const CAMERAS = ["device", "camera", ...OPERATORS];
const people = (visit) => (visit.id ? personPage(visit) : peoplePage(visit));

const MENU = {
  Site: [
    { path: "today", title: "Today", render: todayPage },
    { path: "cameras", title: "Cameras", render: camerasPage },
    { path: "report", title: "Report", render: reportPage },
    { path: "review", title: "Review", render: reviewPage },
  ],
  People: [
    { path: "people", title: "People", render: people },
    { path: "enrol", title: "Enrol", render: enrolPage },
    { path: "import", title: "Import", render: importPage },
    { path: "try", title: "Try a photo", render: tryPage, roles: CAMERAS },
  ],
  Records: [
    { path: "learnt", title: "Learnt", render: learntPage },
    { path: "events", title: "Events", render: eventsPage },
  ],
  Service: [
    { path: "recognition", title: "Recognition", render: recognitionPage },
    { path: "calibration", title: "Calibration", render: calibrationPage },
    { path: "keys", title: "Keys", render: keysPage, roles: ADMINS },
    { path: "backup", title: "Backup", render: backupPage, roles: ADMINS },
    { path: "health", title: "Health", render: healthPage, roles: ["monitor", ...ADMINS] },
  ],
};

const PAGES = Object.entries(MENU).flatMap(([group, pages]) =>
  pages.map((page) => ({ group, roles: OPERATORS, ...page })),
);

export function pagesFor(role) {
  return PAGES.filter((page) => page.roles.includes(role));
}

/** An address is `#/path` or `#/path/ID`, where the ID is a person's opaque one. */
export function findPage(hash, role) {
  if (hash.length <= 2) return { page: pagesFor(role)[0] };
  const [, path, id] = hash.match(/^#\/([a-z]+)(?:\/(\w[\w.-]*))?$/) ?? [];
  return { page: PAGES.find((page) => page.path === path), id };
}
