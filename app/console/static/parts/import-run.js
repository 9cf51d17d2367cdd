// Carrying out an import's plan, one person at a time, and the report on it.

import { patch } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, fullName, headcount } from "../lib/format.js";
import { pointTo, signInGuard, uninterrupted } from "../lib/lasting.js";
import { enrol } from "../lib/upload.js";
import { button, card, linkButton, notice } from "../lib/widgets.js";
import { enrolledFile } from "./enrolled-file.js";
import { scrolling } from "./import-preview.js";
import { personLink } from "./people.js";
import { faceCrop } from "./pictures.js";

/** Failures that the next person would meet too. */
const OUTAGES = [401, 429, 503];
const TAKEN = "This ID has been enrolled since the preview. Import again to add these photos.";

/** `due` are people of a plan. Each request states what the preview showed, and fails if not so. */
export function importRun(due, files, changeDetails, startOver) {
  const checkSignIn = signInGuard();
  const people = due.map((planned) => ({
    planned,
    person: planned.enrolled
      ? { ...planned.enrolled }
      : { identity: planned.identity, ...planned.facts },
    outcomes: [],
    isChanged: false,
  }));
  const heading = h("h2", { tabindex: -1 });
  const bar = h("progress.import-progress", { max: people.length, "aria-label": "Progress" });
  const [tally, problem, next] = [h("p"), h("div", { role: "alert" }), h("div.row")];
  const [troubles, faces] = [h("div.stack"), h("ul.tiles.small")];
  const toCheck = card("To check", troubles);
  const stored = card("Faces stored", scrolling("Faces stored", faces));
  const element = h(
    "div.stack",
    h("section.card", heading, bar, tally, problem, next),
    toCheck,
    stored,
  );
  let done = 0;
  let isRunning = false;
  let isStopping = false;
  let turn = Promise.resolve();

  function summarise() {
    const progress = `${done.toLocaleString()} of ${headcount(people.length)}`;
    const isWhole = done === people.length;
    fill(
      heading,
      isWhole ? "Import finished" : `${isRunning ? "Importing" : "Stopped"}: ${progress}`,
    );
    [bar.value, bar.hidden] = [done, isWhole];
    fill(tally, totals(people));
    toCheck.hidden = !troubles.hasChildNodes();
    stored.hidden = !faces.hasChildNodes();
  }

  async function go() {
    [isRunning, isStopping] = [true, false];
    fill(problem);
    fill(
      next,
      button("Stop", () => (isStopping = true)),
    );
    summarise();
    heading.focus();
    try {
      await uninterrupted(sendTheRest);
    } catch (error) {
      fill(problem, notice("bad", error.message));
    }
    isRunning = false;
    summarise();
    const onward =
      done < people.length
        ? button("Go on", go, { class: "primary" })
        : linkButton("See who arrives", "#/", "primary");
    fill(
      next,
      onward,
      linkButton("See the people", "#/people"),
      button("Import other files", startOver),
    );
    pointTo(element, "Import");
  }

  async function sendTheRest() {
    while (done < people.length && !isStopping) {
      checkSignIn();
      report(people[done], await send(people[done]));
      done++;
      summarise();
    }
  }

  /** Gives what went wrong for this person alone. After an outage, it takes up where it was. */
  async function send(one) {
    const faults = [];
    function note(error) {
      const { code, status } = error.document ?? {};
      if (code === "unreachable" || OUTAGES.includes(status)) throw error;
      faults.push(code === "identity_taken" ? TAKEN : error.message);
    }
    const { planned, person, outcomes } = one;
    if (changeDetails && planned.changes.length && !one.isChanged) await change(one).catch(note);
    for (const photo of planned.photos.filter((each) => !outcomes.some((o) => o.photo === each))) {
      try {
        const options = { ...photo.options, bystanders: true, crops: true };
        const file = await files.open(photo.file);
        for await (const outcome of enrol(person, [file], options))
          outcomes.push({ ...outcome, photo });
      } catch (error) {
        note(error);
      }
    }
    return [...new Set(faults)];
  }

  async function change(one) {
    const values = (key) => Object.fromEntries(one.planned.changes.map((c) => [c.field, c[key]]));
    const { name } = await patch(`identities/${one.person.id}`, {
      ...values("new"),
      was: values("old"),
    });
    [one.person.name, one.isChanged] = [name, true];
  }

  function report({ person, outcomes }, faults) {
    const isFine = ({ skipped, warnings }) =>
      skipped ? skipped.reason === "duplicate" : !warnings.length;
    const name = () => (person.id ? personLink(person.id, person) : fullName(person));
    for (const outcome of outcomes.filter((each) => each.exemplarId && isFine(each))) {
      const crop = faceCrop(outcome.used[0]?.crop, `The face used from ${outcome.file.name}`);
      faces.append(h("li.tile", crop, h("span", name())));
    }
    const rows = outcomes
      .filter((each) => !isFine(each))
      .map((o) => enrolledFile(o, person, attempt));
    if (!rows.length && !faults.length) return;
    const notices = faults.map((fault) => notice("bad", fault));
    troubles.append(h("div.stack.tight", h("strong", name()), notices, h("ul.outcomes", rows)));
  }

  /** Choices of a face take turns, since the first one to be stored makes the person. */
  function attempt(work, place) {
    fill(place);
    turn = turn
      .then(() => uninterrupted(work))
      .catch((error) => fill(place, notice("bad", error.message)))
      .then(summarise);
    return turn;
  }

  return { element, go };
}

function totals(people) {
  const outcomes = people.flatMap((one) => one.outcomes);
  const repeats = outcomes.filter(({ skipped }) => skipped?.reason === "duplicate").length;
  const stored = outcomes.filter(({ exemplarId }) => exemplarId).length;
  const fresh = people.filter(({ planned, person }) => !planned.enrolled && person.id).length;
  const changed = people.filter(({ isChanged }) => isChanged).length;
  const unused = outcomes.length - stored - repeats;
  const parts = [
    `${headcount(fresh)} newly enrolled`,
    `${count(stored, "photo")} stored`,
    repeats && `${repeats.toLocaleString()} stored before`,
    unused && `${unused.toLocaleString()} not used`,
    changed && `the details of ${headcount(changed)} changed`,
  ];
  return `${parts.filter(Boolean).join(", ")}.`;
}
