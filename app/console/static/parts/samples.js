// A stored sample, and the ways to take one back.

import { post, remove } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { h, refreshPage } from "../lib/dom.js";
import { count, moment, percent } from "../lib/format.js";
import { button, toast } from "../lib/widgets.js";
import { channelName } from "../lib/words.js";
import { sampleThumbnail } from "./pictures.js";

export function qualities({ channels, quality }) {
  return channels.map((name) => `${channelName(name)} ${percent(quality[name] ?? 1)}`).join(", ");
}

export function sampleTile(sample, headline) {
  return h(
    "li.tile",
    sampleThumbnail(sample, "The sample's thumbnail"),
    h("div", headline),
    h(
      "div.hint",
      h("p", moment(sample.captured_at ?? sample.created_at)),
      sample.camera && h("p", "Camera: ", h("bdi", sample.camera)),
      h("p", `Quality: ${qualities(sample)}`),
      sample.modality === "infrared" && h("p", "Infrared"),
      !sample.has_thumbnail && h("p", "No picture is kept"),
    ),
    h(
      "div.tile-actions",
      button("Remove", () => removeSample(sample), { class: "quiet" }),
      sample.source === "admitted" &&
        sample.event_id &&
        button("Wrong person", () => denySample(sample), { class: "quiet" }),
    ),
  );
}

async function removeSample({ id }) {
  const submit = () => remove(`exemplars/${id}`);
  const question = { title: "Remove this sample?", label: "Remove", danger: true, submit };
  const text = "It is no longer used to recognise the person, who stays enrolled.";
  if (!(await ask(question, h("p", text)))) return;
  toast("The sample was removed.");
  refreshPage();
}

async function denySample({ event_id }) {
  let ruling;
  const submit = async () => (ruling = await post(`events/${event_id}/deny`));
  const question = { title: "Is this someone else?", label: "Wrong person", danger: true, submit };
  const text =
    "The sample is removed, with any others from the same visit. " +
    "For a while, sightings like it will not match this person.";
  if (!(await ask(question, h("p", text)))) return;
  const { hash } = location;
  async function run() {
    await remove(`verdicts/${ruling.id}`);
    toast("The verdict was undone.");
    if (location.hash === hash) refreshPage();
  }
  toast(`Removed ${count(ruling.removed.length, "sample")}.`, "good", { label: "Undo", run });
  refreshPage();
}
