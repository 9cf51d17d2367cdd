// How a camera is doing, in plain words.

import { badge } from "../lib/widgets.js";

/** For each state: its tone, its name, and what to do about it. */
const STATES = {
  live: ["good", "Watching"],
  connecting: ["info", "Connecting", "This takes a few seconds."],
  overloaded: ["warning", "Cannot keep up", "Until then, people who hurry may be missed."],
  offline: [
    "bad",
    "Offline",
    "Check its power, its network, and its address in the site file. It comes back by itself.",
  ],
  unauthorized: [
    "bad",
    "Password refused",
    "Correct the login that the site file gives it, then restart its watcher.",
  ],
  stopped: ["warning", "Not watched", "Its watcher was stopped. Start it to see visits here again."],
  silent: ["bad", "No news", "Nobody is recognised here until it is back."],
};

export function cameraBadge({ state }) {
  const [tone, name] = STATES[state];
  return badge(tone, name);
}
