// Work that goes on when its page is left, and what it has to report. All of it is in memory only.

import { session } from "./api.js";
import { toast } from "./widgets.js";

const kept = new Map();
let running = 0;

addEventListener("signed-out", () => kept.clear());
addEventListener("beforeunload", (event) => running > 0 && event.preventDefault());

/** What `make()` gave the first time, such as an element that a page shows again on return. */
export function lasting(name, make) {
  if (!kept.has(name)) kept.set(name, make());
  return kept.get(name);
}

/** Awaits `work()`. Until it ends, the browser asks before it closes or reloads the tab. */
export async function uninterrupted(work) {
  running++;
  try {
    return await work();
  } finally {
    running--;
  }
}

/** A check to call before each request of long work, which must not go on under another key. */
export function signInGuard() {
  const { me } = session;
  return () => {
    if (session.me !== me) throw new Error("You signed out, so the rest was not sent.");
  };
}

/** Says where a finished report is, if the operator has gone on to another page. */
export function pointTo(report, pageTitle) {
  if (report.isConnected || !kept.size) return;
  toast(`The upload has ended. Its report is under ${pageTitle}.`, "info");
}
