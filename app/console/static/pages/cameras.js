// Each camera's state and newest frame, and the outputs' state. It keeps itself up to date.

import { remove, request, session } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { fill, h, pause, refreshPage } from "../lib/dom.js";
import { button, card, notice, page, toast } from "../lib/widgets.js";
import { cameraBadge, cameraFacts, cameraTrouble, hasWatcher, isWatched } from "../parts/camera.js";
import { outputsTable } from "../parts/outputs.js";
import { FRESH_MILLISECONDS, previewPane } from "../parts/preview.js";

const STATE_SECONDS = 2;
const FRAME_SECONDS = 0.5;
/** As many as the service gives at once. */
const MOST_FRAMES = 16;

const SITE_FILE = `[cameras.front-door]
url = "rtsp://viewer:\${DOOR_PASSWORD}@camera.example/main"`;
const COMMANDS = `export DOOR_PASSWORD=…
dprime serve --site site.toml`;

export async function camerasPage({ signal }) {
  const tiles = new Map();
  const [list, outputs, outdated] = [h("div.cameras"), h("div"), h("div", { role: "alert" })];
  const first = card("No camera yet", howToAdd());
  const another = h(
    "details.card",
    h("summary", "Add or retire a camera"),
    howToAdd(),
    howToRetire(),
  );

  async function showStates() {
    const [cameras, senders] = await Promise.all([
      fresh("GET", "cameras"),
      fresh("GET", "outputs"),
    ]);
    arrange(list, tiles, cameras);
    [first.hidden, another.hidden] = [cameras.length > 0, cameras.length === 0];
    update(outputs, outputsTable(senders));
    update(outdated);
  }

  function showOutage(error) {
    update(outdated, notice("bad", "What is shown here may be out of date. ", error.message));
  }

  async function showFrames() {
    const onScreen = [...tiles].filter(([, tile]) => isOnScreen(tile.pane.element));
    const cameras = onScreen.slice(0, MOST_FRAMES).map(([name]) => name);
    if (!cameras.length) return;
    const previews = await fresh("POST", "previews", { cameras });
    const came = new Map(previews.map((preview) => [preview.camera, preview]));
    await Promise.all(cameras.map((name) => tiles.get(name)?.pane.show(came.get(name))));
  }

  await showStates();
  repeat(() => showStates().catch(showOutage), STATE_SECONDS, signal);
  // Each pane says by itself that its frames have stopped.
  repeat(() => showFrames().catch(() => {}), FRAME_SECONDS, signal);
  return page(
    {
      title: "Cameras",
      intro:
        "Each person who is being followed has a box, which turns solid green once they are " +
        "recognised. Nobody is recognised in the shaded part. These frames are never stored.",
    },
    outdated,
    first,
    list,
    card("Outputs", outputs),
    another,
  );
}

/** A reply that has been long on its way is no longer true. */
async function fresh(method, path, body) {
  const signal = AbortSignal.timeout(FRESH_MILLISECONDS);
  return (await (await request(method, path, { body, signal })).json()).items;
}

/** It rests while the tab is hidden, so that no watcher sends frames which nobody sees. */
async function repeat(work, seconds, signal) {
  for (await pause(seconds); !signal.aborted; await pause(seconds)) {
    if (!document.hidden) await work();
  }
}

function isOnScreen(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

/** What has not changed is left alone, with any selection in it, and is not read out again. */
function update(element, ...content) {
  const next = fill(element.cloneNode(), content);
  if (!next.isEqualNode(element)) fill(element, [...next.childNodes]);
}

/** A tile that stays is never moved, which would take the focus from it. */
function arrange(list, tiles, cameras) {
  for (const [name, tile] of tiles) {
    if (cameras.some((camera) => camera.name === name)) continue;
    tile.element.remove();
    tiles.delete(name);
  }
  for (const [place, camera] of cameras.entries()) {
    if (!tiles.has(camera.name)) {
      tiles.set(camera.name, cameraTile(camera.name));
      list.insertBefore(tiles.get(camera.name).element, list.children[place] ?? null);
    }
    tiles.get(camera.name).show(camera);
  }
}

function cameraTile(name) {
  const [state, trouble, figures] = [h("span"), h("div"), h("div")];
  const pane = previewPane(name);
  const retire = button("Forget", () => forget(name), { "aria-label": `Forget ${name}` });
  const actions = h("div.row", retire);
  const element = card([h("bdi", name), " ", state], pane.element, trouble, figures, actions);

  function show(camera) {
    update(state, cameraBadge(camera));
    update(trouble, cameraTrouble(camera));
    update(figures, cameraFacts(camera));
    pane.element.hidden = !isWatched(camera);
    // One that still has a watcher would be back in a moment.
    actions.hidden = session.me?.role !== "admin" || hasWatcher(camera);
  }
  return { element, pane, show };
}

async function forget(name) {
  const submit = () => remove(`cameras/${encodeURIComponent(name)}`);
  const isForgotten = await ask(
    { title: "Forget this camera?", label: "Forget", danger: true, submit },
    h("p", h("strong", h("bdi", name)), " leaves this page. Its visits stay."),
    h("p", "It comes back if it is watched again."),
  );
  if (!isForgotten) return;
  toast("The camera was forgotten.");
  refreshPage();
}

function howToAdd() {
  return h(
    "ol.steps",
    h(
      "li",
      "On the service's machine, name the camera and its stream in a site file, site.toml. " +
        "The camera's manual gives the address.",
      h("pre", SITE_FILE),
    ),
    h("li", "Start the service again, with that file and the password.", h("pre", COMMANDS)),
    h("li", "The camera appears here by itself. The program that reads it is called its watcher."),
  );
}

function howToRetire() {
  return h(
    "p",
    "To retire one, take it out of the site file and start the service again. " +
      "An admin can then forget it here.",
  );
}
