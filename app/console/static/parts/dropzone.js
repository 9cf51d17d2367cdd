// Choosing files, by dropping them or with the system's dialog.

import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { button } from "../lib/widgets.js";
import { filePreview } from "./pictures.js";

const LITTER = /^(\..*|thumbs\.db|desktop\.ini)$/i;

/** `deep` also takes the files of a folder's subfolders, and names each by its path. */
export function dropzone({ label, hint, multiple = false, deep = false, onFiles }) {
  // No `accept`: the service goes by a file's content, whatever its name says.
  const input = h("input.unseen", { type: "file", multiple, onchange: () => take(input.files) });
  function take(chosen) {
    const files = [...chosen].filter((file) => !LITTER.test(file.name.split("/").pop()));
    input.value = "";
    if (files.length) onFiles(files);
  }
  const hover = (over) => element.classList.toggle("over", over);
  const events = {
    ondragover: () => hover(true),
    ondragleave: () => hover(false),
    async ondrop({ dataTransfer }) {
      hover(false);
      const items = [...dataTransfer.items].filter((item) => item.kind === "file");
      take((await Promise.all(items.map((item) => filesOfItem(item, deep)))).flat());
    },
  };
  const words = [icon("upload"), h("strong", label), h("span.hint", hint)];
  const element = h("label.dropzone", events, input, words);
  return element;
}

function filesOfItem(item, deep) {
  const entry = item.webkitGetAsEntry();
  return entry?.isDirectory ? filesOfFolder(entry, deep) : [item.getAsFile()];
}

/** Subfolders are likely to be a different person each. */
async function filesOfFolder(folder, deep) {
  const reader = folder.createReader();
  const files = [];
  for (;;) {
    const entries = await new Promise((...settle) => reader.readEntries(...settle));
    if (!entries.length) return files;
    for (const entry of entries) {
      if (entry.isFile) {
        const file = await new Promise((...settle) => entry.file(...settle));
        files.push(deep ? new File([file], entry.fullPath.slice(1), { type: file.type }) : file);
      } else if (deep) {
        files.push(...(await filesOfFolder(entry, deep)));
      }
    }
  }
}

/** A dropzone that holds files until they are sent. */
export function fileTray(hint, files = []) {
  const chosen = new Map();
  const list = h("ul.tiles.small");
  const status = h("p.hint", { role: "status" });
  const zone = dropzone({
    label: "Drop photos here, or choose them",
    hint,
    multiple: true,
    onFiles: (files) => files.forEach(add),
  });
  const recount = () => fill(status, chosen.size > 0 && `${count(chosen.size, "file")} chosen`);

  function add(file) {
    function takeOut() {
      discard(file);
      zone.querySelector("input").focus();
    }
    const out = button("Remove", takeOut, { class: "quiet", "aria-label": `Remove ${file.name}` });
    chosen.set(file, h("li.tile", filePreview(file), h("span.clipped", file.name), out));
    list.append(chosen.get(file));
    recount();
  }

  function discard(file) {
    chosen.get(file)?.remove();
    chosen.delete(file);
    recount();
  }

  files.forEach(add);
  return {
    element: h("div.stack", zone, list, status),
    add,

    /** Empties the tray, and returns what it held. */
    take() {
      if (!chosen.size) throw new Error("Choose at least one photo.");
      const taken = [...chosen.keys()];
      taken.forEach(discard);
      return taken;
    },
  };
}
