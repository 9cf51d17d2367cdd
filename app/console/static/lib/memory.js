// What each entry of the tab's history was showing, so that Back and `refreshPage` can return to it.
// A search is often a name, and browsers save their history to disk: it gets only a random tag.

const entries = new Map();
let current = null;

/** Takes up the memory of the entry that the tab is now at. A new entry starts with none. */
export function arrive() {
  const tag = history.state ?? Math.random();
  if (!entries.has(tag)) entries.set(tag, { tag, hash: location.hash, kept: {} });
  current = entries.get(tag);
  history.replaceState(tag, "");
}

// A link to the page that is showing leaves the page as it is, but wipes the tag.
addEventListener("popstate", () => {
  if (!history.state && current?.hash === location.hash) history.replaceState(current.tag, "");
});

addEventListener("signed-out", () => entries.clear());

/** An object that lasts as long as this entry of the history. */
export const recall = (name) => (current.kept[name] ??= {});

/** Returns the field, with the value that it had when this entry was last shown. */
export function remembered(name, control) {
  const kept = recall(name);
  const property = control.type === "checkbox" ? "checked" : "value";
  if ("value" in kept) control[property] = kept.value;
  control.addEventListener("input", () => (kept.value = control[property]));
  return control;
}

/** Sets a field as if the operator had, so that it is remembered and its list follows. */
export function enter(control, value) {
  control[control.type === "checkbox" ? "checked" : "value"] = value;
  control.dispatchEvent(new Event("input", { bubbles: true }));
}
