// Downloading everything that the site has stored.

import { download } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { localDay } from "../lib/format.js";
import { button, card, notice, page, toast } from "../lib/widgets.js";

export function backupPage({ signal }) {
  const outcome = h("div", { role: "status" });

  /** The download goes on if the admin leaves the page, and so its end is told there. */
  function tell(tone, ...words) {
    if (signal.aborted) toast(words, tone);
    else fill(outcome, notice(tone, words));
  }

  async function start() {
    const filename = `dprime-${localDay(Date.now())}.zip`;
    tell("info", "Making the backup. Keep this tab open until it is saved.");
    try {
      await download("backup", filename);
      tell("good", `The backup is whole. Your browser saves it as ${filename}.`);
    } catch (error) {
      tell("bad", "No backup was saved. ", error.message);
    }
  }

  return page(
    { title: "Backup", intro: "One file, from which this site can be set up again." },
    card(
      "Download",
      h(
        "p",
        "It holds the people and their samples, the visits, verdicts and events, and what is " +
          "needed to keep the keys working. It does not hold the site file, the settings or the " +
          "models.",
      ),
      notice(
        "warning",
        "It holds people's faces, and is not encrypted. Erasing someone here does not erase them " +
          "from it. Keep it somewhere safe, and delete old ones.",
      ),
      h("div.row", button("Download a backup", start, { class: "primary" })),
      outcome,
    ),
    card(
      "Restore",
      h("p", "On the service's machine, restore it into a new folder, and serve that."),
      h("pre", "dprime restore BACKUP.zip --data restored\ndprime serve --data restored"),
      h("p.hint", "Anyone who was erased after the backup comes back. Erase them again."),
    ),
  );
}
