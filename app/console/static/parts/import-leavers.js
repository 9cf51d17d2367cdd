// Enrolled people whom the files do not name. They are erased only when that is asked for.

import { remove } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { fill, h } from "../lib/dom.js";
import { fullName, headcount } from "../lib/format.js";
import { signInGuard, uninterrupted } from "../lib/lasting.js";
import { button, card, checkbox, choice, notice } from "../lib/widgets.js";
import { scrolling } from "./import-preview.js";
import { personLink } from "./people.js";

/** `previewAgain` gives the plan as it would be now. */
export function leaversCard({ leavers, leavers_unknown, enrolled }, previewAgain) {
  if (leavers_unknown) {
    return card(
      "Leavers",
      h("p.muted", `These files cannot tell who has left. ${leavers_unknown}`),
    );
  }
  if (!leavers.length) return null;
  const left = new Set(leavers);
  const status = h("div", { role: "status" });
  const body = h("div.stack");
  const list = (label, show) =>
    scrolling(
      label,
      h(
        "ul",
        [...left].map((p) => h("li", show(p))),
      ),
    );

  async function erase() {
    const checkSignIn = signInGuard();
    // Somebody may since have been given an ID that the files do name.
    const still = new Set((await previewAgain()).leavers.map(({ id }) => id));
    let erased = 0;
    try {
      for (const person of left) {
        checkSignIn();
        if (still.has(person.id)) {
          await remove(`identities/${person.id}`);
          erased++;
        }
        left.delete(person);
      }
    } finally {
      const spared = leavers.length - left.size - erased;
      const others = spared > 0 && ` ${headcount(spared)} had already gone, or no longer counted.`;
      fill(status, notice("good", `Erased ${headcount(erased)}.`, others));
      show();
    }
  }

  async function confirm() {
    const isMost = left.size > enrolled / 2;
    const sure = "That is most of the site. I have checked that these files list everyone.";
    await ask(
      {
        title: `Erase ${headcount(left.size)}?`,
        label: "Erase for good",
        danger: true,
        submit: () => uninterrupted(erase),
      },
      h("p", "Their details, samples and visits are erased. This cannot be undone."),
      list("To be erased", fullName),
      isMost && choice(checkbox({ required: true }), sure),
    );
  }

  function show() {
    const content = [
      h("p.muted", "They are enrolled, but not in these files. Importing leaves them as they are."),
      list("Leavers", (person) => personLink(person.id, person)),
      h("div.row", button(`Erase ${headcount(left.size)}…`, confirm, { class: "danger" })),
    ];
    fill(body, left.size > 0 && content);
  }

  show();
  return card(`Leavers (${leavers.length.toLocaleString()})`, status, body);
}
