// What became of one uploaded file.

import { h } from "../lib/dom.js";
import { badge } from "../lib/widgets.js";
import { PROBLEMS, explain } from "../lib/words.js";
import { faceCrop, filePreview } from "./pictures.js";

/** Beside it stands the face that was used, or else the file. */
export function outcomeRow({ file, skipped, warnings, used = [] }, ...extra) {
  const faces = used.map(({ crop }) => faceCrop(crop, `The face used from ${file.name}`));
  return h(
    "li.media",
    h("span.faces-used", faces.length ? faces : filePreview(file)),
    h(
      "div.stack.tight",
      h("div.row", h("strong", file.name), verdict(skipped, warnings)),
      skipped && h("p", explain(PROBLEMS, skipped.reason, skipped.detail)),
      extra,
    ),
  );
}

function verdict(skipped, warnings) {
  if (skipped?.reason === "duplicate") return badge("info", "Already stored");
  if (skipped?.reason === "removed") return badge("plain", "Removed");
  if (skipped) return badge("bad", "Refused");
  return warnings.length ? badge("warning", "Stored, but check it") : badge("good", "Stored");
}
