import { fill, h } from "../lib/dom.js";
import { count, headcount } from "../lib/format.js";
import { lasting } from "../lib/lasting.js";
import { holdUntilSeen } from "../lib/seen.js";
import { button, card, checkbox, choice, notice, page } from "../lib/widgets.js";
import { dropzone } from "../parts/dropzone.js";
import { ImportFiles, isSheet } from "../parts/import-files.js";
import { leaversCard } from "../parts/import-leavers.js";
import { changedDetails, enrolledPeople, newPeople, skippedRows } from "../parts/import-preview.js";
import { importRun } from "../parts/import-run.js";
import { sheetFields } from "../parts/import-sheet.js";

const INTRO =
  "Enrol many people from HR's files. Import only those who know of it and have agreed.";
const HINT =
  "A staff list (Excel or CSV), and a folder or ZIP of photos named by ID, such as 0017.jpg. " +
  "Either may come first, and photos alone will do.";
const GROUPS_SHOWN = 8;

export function importPage() {
  const desk = lasting("import", () => h("div.stack"));
  if (!desk.hasChildNodes()) begin(desk);
  return page({ title: "Import people", intro: INTRO }, desk);
}

/** Takes files and previews them, until the run takes the desk over. */
function begin(desk) {
  const files = new ImportFiles();
  let options = { columns: {} };
  let sheet = null;
  let latest = null;
  let adding = Promise.resolve();
  const chosen = h("ul.import-files");
  const refusals = h("div.stack", { role: "alert" });
  const status = h("div.stack", { role: "status" });
  const reading = h("details.card.import-reading", { hidden: true });
  const preview = h("div.stack");
  const label = "Drop the files here, or choose them";
  const zone = dropzone({ label, hint: HINT, multiple: true, deep: true, onFiles });
  fill(desk, zone, chosen, refusals, status, reading, preview);

  /** From here on, no preview of earlier files is on show or on its way. */
  function invalidate() {
    fill(preview);
    fill(status, h("p.muted", "Reading the files…"));
    return (latest = {});
  }

  function onFiles(dropped) {
    adding = adding.then(async () => {
      invalidate();
      fill(refusals);
      if (dropped.some(isSheet)) forgetSheet();
      for (const file of dropped) {
        const refuse = ({ message }) => refusals.append(notice("bad", `${file.name}: ${message}`));
        await files.add(file).catch(refuse);
      }
      refresh();
    });
  }

  function forgetSheet() {
    [options, sheet] = [{ columns: {} }, null];
  }

  function showChosen(groups) {
    function item({ label, names, size }) {
      function takeOut() {
        for (const name of names) files.remove(name);
        if (isSheet({ name: label })) forgetSheet();
        zone.querySelector("input").focus();
        refresh();
      }
      const out = button("Remove", takeOut, { class: "quiet", "aria-label": `Remove ${label}` });
      return h("li", h("bdi", label), size > 1 && h("span.hint", count(size, "file")), out);
    }
    const rest = groups.length - GROUPS_SHOWN;
    fill(
      chosen,
      groups.slice(0, GROUPS_SHOWN).map(item),
      rest > 0 && h("li", `and ${rest} more`),
      groups.length > 1 &&
        h(
          "li.plain",
          button("Remove all", () => begin(desk), { class: "quiet" }),
        ),
    );
  }

  function showReading() {
    const focused = reading.querySelector(":focus")?.name;
    reading.hidden = !sheet;
    fill(
      reading,
      sheet && [h("summary", "How the sheet is read"), sheetFields(sheet, options, refresh)],
    );
    if (focused) reading.querySelector(`[name=${focused}]`)?.focus();
  }

  async function refresh() {
    const mine = invalidate();
    const groups = files.groups();
    showChosen(groups);
    try {
      const plan = groups.length ? await files.preview(options) : null;
      if (mine !== latest) return;
      sheet = plan?.sheet;
      fill(status, plan && notes(plan));
      fill(preview, plan && planned(plan, start, leavers(plan)));
    } catch (error) {
      if (mine !== latest) return;
      const { option, titles } = error.document ?? {};
      if (option) [sheet, reading.open] = [{ ...sheet, ...(titles && { titles }) }, true];
      const remedy = option
        ? " Choose below."
        : [" ", button("Try again", refresh, { class: "quiet" })];
      fill(status, notice("bad", error.message, remedy));
    }
    showReading();
  }

  const leavers = (plan) => leaversCard(plan, () => files.preview(options));

  function start(due, changeDetails, cardsThatStay) {
    const run = importRun(due, files, changeDetails, () => begin(desk));
    fill(desk, run.element, cardsThatStay);
    run.go();
  }
}

function notes({ notes, sheet }) {
  const guessed = sheet?.example && [
    "The sheet does not say which alphabet it is in. If “",
    h("bdi", sheet.example),
    "” looks wrong, choose one under “How the sheet is read”.",
  ];
  const unused = sheet?.unused.length > 0 && `Columns not used: ${sheet.unused.join(", ")}.`;
  const all = [guessed, ...notes, unused].filter(Boolean);
  return (
    all.length > 0 &&
    notice(
      "info",
      all.map((text) => h("p", text)),
    )
  );
}

function planned(plan, start, leavers) {
  const fresh = plan.people.filter(({ enrolled }) => !enrolled);
  const known = plan.people.filter(({ enrolled }) => enrolled);
  const changes = known.flatMap((person) => person.changes);
  // Filling in a blank loses nothing, but for an erase date.
  const isHarmless = changes.every(({ field, old }) => !old && field !== "expires_at");
  const change = checkbox({ checked: isHarmless, onchange: recount });
  const actions = h("div.row");

  function recount() {
    const due = plan.people.filter((p) => p.photos.length || (change.checked && p.changes.length));
    const run = () => start(due, change.checked, [skippedRows(plan.skipped), leavers]);
    const go = button(`Import ${headcount(due.length)}`, run, { class: "primary" });
    holdUntilSeen([go]);
    fill(actions, due.length ? go : h("strong", whyNothing(plan)));
    if (changes.length) {
      const fate = change.checked
        ? "will be changed"
        : "will be kept, unless you tick the box below";
      actions.append(h("span.muted", `${count(changes.length, "detail")} ${fate}.`));
    }
  }

  recount();
  const tally = [
    `${fresh.length.toLocaleString()} new`,
    `${known.length.toLocaleString()} already enrolled`,
    `${plan.skipped.length.toLocaleString()} skipped`,
  ];
  return [
    card("Preview", h("p", `${tally.join(", ")}. Nothing has been stored yet.`), actions),
    changedDetails(known, choice(change, "Change these details to the sheet's")),
    skippedRows(plan.skipped),
    newPeople(fresh),
    enrolledPeople(known.filter(({ photos }) => photos.length)),
    leavers,
  ];
}

function whyNothing({ skipped }) {
  const lacksPhotos = skipped.some(({ reason }) => ["no_file", "file_not_found"].includes(reason));
  return lacksPhotos ? "Now drop the photos." : "There is nothing to import.";
}
