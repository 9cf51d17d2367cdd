// How a camera is doing, in plain words.

import { h } from "../lib/dom.js";
import { NONE, decimal, moment, nameOf, percent } from "../lib/format.js";
import { badge, facts, notice } from "../lib/widgets.js";

/** `advice` follows the problem that the camera's watcher names. */
const STATES = {
  live: { tone: "good", name: "Watching" },
  connecting: { tone: "info", name: "Connecting", advice: "This takes a few seconds." },
  overloaded: {
    tone: "warning",
    name: "Cannot keep up",
    advice: "Until then, people who hurry may be missed.",
  },
  offline: {
    tone: "bad",
    name: "Offline",
    advice: "Make sure that it has power. It comes back here by itself.",
  },
  unauthorized: {
    tone: "bad",
    name: "Password refused",
    advice: "The URL is in the site file, which is read only at a start.",
  },
  stopped: {
    tone: "warning",
    name: "Not watched",
    advice: "Its watcher, the program that reads it, was stopped. Nobody is recognised here.",
  },
  silent: {
    tone: "bad",
    name: "No news",
    advice: "Until the program that reads this camera is back, nobody is recognised here.",
  },
};

export const isWatched = ({ state }) => ["live", "overloaded"].includes(state);
export const hasWatcher = ({ state }) => !["stopped", "silent"].includes(state);

export function cameraBadge({ state }) {
  const { tone, name } = STATES[state];
  return badge(tone, name);
}

/** What is wrong and what to do about it, if anything is. */
export function cameraTrouble({ state, problem }) {
  const { tone, advice } = STATES[state];
  if (!problem && !advice) return null;
  return notice(tone === "good" ? "warning" : tone, problem && [h("bdi", problem), " "], advice);
}

export function cameraFacts(camera) {
  const { width, height, frames, dropped_frames: dropped, last_visit: visit } = camera;
  const night = camera.modality === "infrared" && ", in night mode";
  const figures = [
    ["Picture", width ? [`${width} × ${height}`, night] : NONE],
    ["Frames a second", decimal(camera.fps, 1)],
    ["Dropped frames", dropped ? droppedShare(dropped, frames) : "None"],
  ];
  return facts([
    ["Since", moment(camera.state_since)],
    ...(isWatched(camera) ? figures : []),
    ["Last visit", visit ? lastVisit(visit) : "None yet"],
  ]);
}

function droppedShare(dropped, frames) {
  return `${dropped.toLocaleString()} (${percent(dropped / Math.max(frames, dropped))})`;
}

function lastVisit(visit) {
  const who = visit.identity === null ? "Not recognised" : nameOf(visit);
  return [who, h("div.hint", moment(visit.started_at))];
}
