// Choosing whom a picture or a clip of several people is meant to show.

import { fill, h } from "../lib/dom.js";
import { button } from "../lib/widgets.js";
import { canShow, faceCrop, markedPicture } from "./pictures.js";

/** While `onChoice` runs, no other choice can be made. `mark` shows which one is stored, if any. */
export function faceChooser(file, choices, onChoice) {
  async function choose(choice) {
    for (const each of buttons) each.ariaDisabled = "true";
    await onChoice(choice);
    for (const each of buttons) each.ariaDisabled = null;
  }
  function mark(stored) {
    buttons.forEach((each, i) => (each.ariaPressed = choices[i] === stored));
  }
  const buttons = choices.map((choice, i) =>
    button([faceCrop(choice.crop), `Use person ${i + 1}`], () => choose(choice)),
  );
  mark(null);

  const picture = h("div.narrow");
  const marks = choices.map(({ box, face_box }) => ({ box: face_box ?? box, tone: "info" }));
  canShow(file).then(async (can) => can && fill(picture, await markedPicture(file, marks)));
  // The picture comes last, so that the buttons stay where they are when it has been drawn.
  return { element: h("div.stack.tight", h("div.face-choices", buttons), picture), mark };
}
