// One file of an enrolment, whose face the operator may choose or take back.

import { remove } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { enrol } from "../lib/upload.js";
import { button } from "../lib/widgets.js";
import { faceChooser } from "./chooser.js";
import { outcomeRow } from "./outcome.js";
import { cautionText } from "./people.js";

const REMOVED = { reason: "removed", detail: "Nothing from this file is stored." };

/**
 * A file gives at most one sample: choosing another of its faces takes the last one back.
 * `attempt(work, place)` runs a request in its turn, and shows any failure in `place`.
 */
export function enrolledFile(outcome, person, attempt) {
  const { file, skipped } = outcome;
  const problem = h("div", { role: "alert" });
  const choices = skipped?.choices;
  const onChoice = (choice) => attempt(() => choose(choice), problem);
  const chooser = choices?.length > 0 && faceChooser(file, choices, onChoice);
  let element = render();
  let unanswered = null;

  function render() {
    const takeOut = () => attempt(takeBack, problem);
    return outcomeRow(
      outcome,
      choices?.length === 0 && h("p", "Nobody in it shows a face that can be used."),
      chooser && h("p", outcome.skipped ? "Choose the right face." : "You can still choose again."),
      chooser && chooser.element,
      outcome.warnings.map(cautionText),
      outcome.exemplarId && h("div", button("Remove this photo", takeOut, { class: "quiet" })),
      problem,
    );
  }

  const sampleId = () => outcome.exemplarId ?? outcome.skipped.exemplar_id;

  function become(changes, choice) {
    Object.assign(outcome, changes);
    const [old, focused] = [element, document.activeElement];
    const hadFocus = old.contains(focused);
    old.replaceWith((element = render()));
    if (chooser) chooser.mark(sampleId() && choice);
    element.tabIndex = -1;
    if (hadFocus) (focused.isConnected ? focused : element).focus({ preventScroll: true });
  }

  async function takeBack() {
    await remove(`exemplars/${sampleId()}`).catch((error) => {
      if (error.document?.code !== "exemplar_not_found") throw error;
    });
    become({ skipped: REMOVED, warnings: [], used: [], exemplarId: null });
  }

  async function store(choice) {
    const { x, y, width, height } = (unanswered = choice).box;
    const options = { box: [x, y, width, height].join(), crops: true };
    for await (const answer of enrol(person, [file], options)) become(answer, choice);
    unanswered = null;
  }

  async function choose(choice) {
    // A choice whose reply was lost may have been stored. Sending it again names its sample.
    if (unanswered && unanswered !== choice) await store(unanswered);
    if (sampleId()) await takeBack();
    await store(choice);
  }

  return element;
}
