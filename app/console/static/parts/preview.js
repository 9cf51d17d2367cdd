// A camera's newest frame, with its zone and the people in it. It exists only on a canvas.

import { fill, h } from "../lib/dom.js";
import { headcount, moment } from "../lib/format.js";

/** A frame is taken down if no newer one follows, so that a stalled picture never looks live. */
export const FRESH_MILLISECONDS = 6000;

const NO_FRAME =
  "No frame comes. The camera may have stalled. A service that runs as several copies needs " +
  "Redis to pass frames on.";

/** Bright, since they lie on a photo in either theme. */
const ZONE = "#93abff";
const RECOGNISED = "#3df08f";
const UNKNOWN = "#ffc94d";

export function previewPane(camera) {
  const canvas = h("canvas", { role: "img", "aria-label": `What ${camera} sees` });
  const screen = h("div.screen");
  const caption = h("figcaption.hint");
  let capturedAt = null;
  let timer;

  function takeDown() {
    canvas.width = 0;
    fill(screen, h("p.muted", "Waiting for a frame…"));
    fill(caption, capturedAt && ["The last was captured ", moment(capturedAt)]);
  }

  /** With no `preview`, a frame was asked for and did not come. */
  async function show(preview) {
    if (!preview) {
      if (!canvas.parentNode) fill(screen, h("p.muted", NO_FRAME));
      return;
    }
    if (preview.captured_at === capturedAt) return;
    const bytes = Uint8Array.from(atob(preview.jpeg), (character) => character.charCodeAt(0));
    const picture = await createImageBitmap(new Blob([bytes], { type: "image/jpeg" }));
    draw(canvas, picture, preview);
    picture.close();
    capturedAt = preview.captured_at;
    if (!canvas.parentNode) fill(screen, canvas);
    fill(caption, h("span", "Captured ", moment(capturedAt)), h("span", inView(preview.boxes)));
    clearTimeout(timer);
    timer = setTimeout(takeDown, FRESH_MILLISECONDS);
  }

  takeDown();
  return { element: h("figure.preview", screen, caption), show };
}

function inView(boxes) {
  if (!boxes.length) return "Nobody in view";
  const recognised = boxes.filter((box) => box.recognised).length;
  return `${headcount(boxes.length)} in view, ${recognised} recognised`;
}

function draw(canvas, picture, { zone, boxes }) {
  const { width, height } = picture;
  Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  const thickness = Math.max(width, height) / 180;
  context.drawImage(picture, 0, 0);

  function outline(path, colour, dashes = []) {
    context.setLineDash([]);
    Object.assign(context, { strokeStyle: "#000", lineWidth: 1.6 * thickness }).stroke(path);
    context.setLineDash(dashes);
    Object.assign(context, { strokeStyle: colour, lineWidth: thickness }).stroke(path);
  }

  if (zone) {
    const inside = new Path2D();
    for (const [x, y] of zone) inside.lineTo(x * width, y * height);
    inside.closePath();
    const outside = new Path2D(inside);
    outside.rect(0, 0, width, height);
    context.fillStyle = "rgb(0 0 0 / 55%)";
    context.fill(outside, "evenodd");
    outline(inside, ZONE);
  }
  for (const { left, top, right, bottom, recognised } of boxes) {
    const box = new Path2D();
    box.rect(left * width, top * height, (right - left) * width, (bottom - top) * height);
    if (recognised) outline(box, RECOGNISED);
    else outline(box, UNKNOWN, [3 * thickness, 2 * thickness]);
  }
}
