// Showing pictures. They are drawn on canvases, so that none has an address or outlives its page.

import { request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";

const SMALL = 240;
const LARGE = 1200;

/** One at a time: a phone's photo takes up to 200 MB while it is being decoded. */
let decoding = Promise.resolve();

/** A file as `{canvas, width, height}`, upright, or null if this browser cannot show it. */
function decode(file, side, label) {
  decoding = decoding.then(() => draw(file, side, label)).catch(() => null);
  return decoding;
}

async function draw(file, side, label) {
  const bitmap = await createImageBitmap((await readPgm(file)) ?? file);
  const { width, height } = bitmap;
  const scale = Math.min(1, side / Math.max(width, height));
  const canvas = h("canvas", {
    width: Math.ceil(width * scale),
    height: Math.ceil(height * scale),
    ...(label ? { role: "img", "aria-label": label } : { "aria-hidden": "true" }),
  });
  const context = canvas.getContext("2d");
  context.imageSmoothingQuality = "high";
  context.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  bitmap.close();
  return { canvas, width, height };
}

/** The demo's photos are 8-bit PGM, which no browser reads. */
async function readPgm(file) {
  const header = (await file.slice(0, 32).text()).match(/^P5\s+(\d+)\s+(\d+)\s+255\s/);
  if (!header) return null;
  const [width, height] = [Number(header[1]), Number(header[2])];
  const greys = new Uint8Array(await file.slice(header[0].length).arrayBuffer());
  if (greys.length < width * height) return null;
  const image = new ImageData(width, height);
  for (let i = 0; i < width * height; i++) {
    image.data.fill(greys[i], 4 * i, 4 * i + 3);
    image.data[4 * i + 3] = 255;
  }
  return image;
}

/**
 * A stored thumbnail. Without a path, or if it has just expired, a plain figure stands in.
 * The element's `loaded` resolves to false if there may be a picture that could not be shown.
 */
export function thumbnail(path, label) {
  const element = h("span.thumbnail", icon("person"));
  async function load() {
    if (!path) return;
    const response = await request("GET", `${path}/thumbnail`);
    fill(element, (await draw(await response.blob(), SMALL, label)).canvas);
  }
  element.loaded = load().then(
    () => true,
    (error) => error.document?.status === 404,
  );
  return element;
}

/** A reply's `crop`: the face as the service found it, in whatever kind of file. */
export function faceCrop(base64, label) {
  const element = h("span.thumbnail", icon("person"));
  if (base64) {
    const jpeg = new Blob([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))]);
    draw(jpeg, SMALL, label).then(({ canvas }) => fill(element, canvas));
  }
  return element;
}

export function sampleThumbnail(sample, label) {
  return thumbnail(sample.has_thumbnail && `exemplars/${sample.id}`, label);
}

export const portrait = (person) =>
  thumbnail(person.thumbnail_id && `exemplars/${person.thumbnail_id}`);

export function filePreview(file) {
  const element = h("span.thumbnail", icon("photo"));
  decode(file, SMALL).then((picture) => picture && fill(element, picture.canvas));
  return element;
}

export const canShow = async (file) => (await decode(file, 1)) !== null;

/** A file with numbered boxes on it. Each mark is `{box, tone}`, in pixels of the upright image. */
export async function markedPicture(file, marks) {
  const picture = await decode(file, LARGE, "The picture, with a numbered box on each person");
  const boxes = marks.map(({ box }) => box).filter(Boolean);
  const width = picture?.width ?? 1.1 * Math.max(1, ...boxes.map((box) => box.x + box.width));
  const height = picture?.height ?? 1.1 * Math.max(1, ...boxes.map((box) => box.y + box.height));

  const stage = h("div.stage", picture?.canvas);
  stage.style.setProperty("--ratio", width / height);
  for (const [index, { box, tone }] of marks.entries()) {
    if (!box) continue;
    const outline = h(`div.box.${tone}`, { "aria-hidden": "true" }, h("span", index + 1));
    Object.assign(outline.style, {
      left: `${(100 * box.x) / width}%`,
      top: `${(100 * box.y) / height}%`,
      width: `${(100 * box.width) / width}%`,
      height: `${(100 * box.height) / height}%`,
    });
    stage.append(outline);
  }
  const apology = "This browser cannot show this kind of file. The boxes show where people are.";
  return h("div.stack", stage, !picture && h("p.hint", apology));
}
