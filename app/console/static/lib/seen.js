// A press answers what the operator was looking at, never what appeared while their finger came down.

import { pause } from "./dom.js";

/** The usual limit of a double click. Nobody reads a question or compares faces in less. */
const GLANCE_SECONDS = 0.5;

/** The latest hold on each button, which alone may free it. */
const holds = new WeakMap();

/**
 * Keeps buttons from working until `ready` has resolved, and they have been on show for a glance.
 * They keep the focus meanwhile. Returns a function that frees them sooner.
 */
export function holdUntilSeen(buttons, ready) {
  function free() {
    for (const button of buttons.filter((each) => holds.get(each) === free)) {
      holds.delete(button);
      button.ariaDisabled = null;
    }
  }
  for (const button of buttons) {
    holds.set(button, free);
    button.ariaDisabled = "true";
  }
  Promise.resolve(ready)
    .then(() => new Promise(requestAnimationFrame))
    .then(() => pause(GLANCE_SECONDS))
    .then(free);
  return free;
}

/** The second click of a double click, or a held Enter, lands on whatever the first put there. */
export function ignoreDoublePresses() {
  function ignore(event) {
    event.preventDefault();
    event.stopPropagation();
  }
  const onClick = (event) => event.detail > 1 && event.target.closest("button, a") && ignore(event);
  const onKey = (event) =>
    event.repeat && event.key === "Enter" && !event.target.matches("textarea") && ignore(event);
  addEventListener("click", onClick, { capture: true });
  addEventListener("keydown", onKey, { capture: true });
}
