// Whether the site is in working order, and the next step if it is not.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { linkButton, notice } from "../lib/widgets.js";
import { cameraBadge } from "./camera.js";
import { reportSummary } from "./report.js";

export function siteState() {
  const [troubles, cameras, summary] = [h("div.stack"), h("ul.camera-strip"), h("div")];
  let known;

  // It takes the service some work, so it is read once, and the page does not wait for it.
  get("report").then(
    (report) => fill(summary, reportSummary(report)),
    () => {},
  );

  async function read() {
    const [people, watched, outputs] = await Promise.all([
      get("identities", { limit: 1 }),
      get("cameras"),
      get("outputs"),
      get("readyz"),
    ]);
    return {
      hasPeople: people.total > 0,
      cameras: watched.items.map(({ name, state }) => ({ name, state })),
      failing: outputs.items.filter(({ state }) => state !== "ok").map(({ name }) => name),
    };
  }

  /** Only a change is drawn, so that a link keeps the focus. */
  async function refresh() {
    const state = await read().catch((error) => ({ fault: error.message, cameras: [] }));
    if (known === (known = JSON.stringify(state))) return;
    fill(troubles, notices(state));
    fill(cameras, state.cameras.map(cameraLink));
  }

  cameras.ariaLabel = "Cameras";
  return { element: h("div.stack", troubles, cameras, summary), refresh };
}

function cameraLink(camera) {
  return h("li", h("a", { href: "#/cameras" }, h("bdi", camera.name), cameraBadge(camera)));
}

function notices({ fault, hasPeople, cameras, failing }) {
  if (fault) return notice("bad", h("strong", "The service is not ready. "), fault);
  return [
    !hasPeople &&
      step(
        "info",
        "Start by enrolling someone. Only people whom you enrol are recognised.",
        linkButton("Import HR's files", "#/import", "primary"),
        linkButton("Enrol a person", "#/enrol"),
      ),
    !cameras.length &&
      step(
        "info",
        "No camera is watched yet. Those in a site file appear soon after the service starts.",
        linkButton("Add a camera", "#/cameras"),
      ),
    failing.length > 0 &&
      step(
        "warning",
        ["Visits are not being sent on to ", h("bdi", failing.join(", ")), "."],
        linkButton("See why", "#/cameras"),
      ),
  ];
}

const step = (tone, text, ...links) =>
  notice(tone, h("div.step", h("p", text), h("div.row", links)));
