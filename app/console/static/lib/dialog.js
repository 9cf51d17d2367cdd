// Questions that must be answered before anything else.

import { h, uniqueId } from "./dom.js";
import { holdUntilSeen } from "./seen.js";
import { button, form } from "./widgets.js";

/**
 * Resolves to true once `submit` has succeeded, or to false if the operator backs out.
 * A dangerous question starts on Cancel, so that a stray Enter destroys nothing.
 * Neither button works until the question has been seen, or one of its fields has been changed.
 */
export function ask({ title, label, submit, danger = false, canCancel = true }, ...content) {
  const id = uniqueId();
  const cancel = button("Cancel", () => dialog.close(), { autofocus: danger });
  const options = {
    label,
    kind: danger ? "danger solid" : "primary",
    beside: canCancel && cancel,
    async submit() {
      // From here the change goes ahead, so Cancel and Escape must not seem to stop it.
      allowCancel(false);
      try {
        await submit?.();
        dialog.close("done");
      } finally {
        allowCancel(canCancel);
      }
    },
  };
  const dialog = h(
    "dialog",
    {
      "aria-labelledby": id,
      oncancel: (event) => cancel.disabled && event.preventDefault(),
    },
    h("h2", { id }, title),
    form(options, content),
  );
  function allowCancel(isAllowed) {
    cancel.disabled = !isAllowed;
    // A browser lets a second Escape through, whatever became of the first one's `cancel` event.
    dialog.closedBy = isAllowed ? "closerequest" : "none";
  }
  allowCancel(canCancel);
  const free = holdUntilSeen([dialog.querySelector("button:not([type])"), cancel]);
  dialog.addEventListener("input", free);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "done");
    });
  });
}
