// The service's warnings about itself, in plain words and with what to do.

import { h } from "../lib/dom.js";
import { count, headcount } from "../lib/format.js";
import { notice } from "../lib/widgets.js";
import { channelName } from "../lib/words.js";

const link = (path, words) => h("a", { href: `#/${path}` }, words);
const FOR_ADMIN = "Whoever runs the service can see why, and the remedy, with “dprime doctor”.";

/** Each gives a headline, and then what follows from it and what to do. */
export const ADVICE = {
  too_few_people: ({ number }) => [
    "Nobody can be recognised yet.",
    link("enrol", `Enrol at least ${headcount(number)}`),
    ", so that the service can tell a match from chance.",
  ],
  target_unproven: ({ number }) => [
    "The target is only an estimate.",
    "Strangers may be wrongly recognised more often than it says. Enrol more photos, or ",
    link("calibration", `add ${count(number, "photo")} of strangers`),
    ".",
  ],
  strangers_set_aside: ({ number }) => [
    `${count(number, "stranger's sample is", "strangers' samples are")} set aside.`,
    "They score as enrolled people do. ",
    link("calibration", "Check whom they show"),
    ".",
  ],
  paper_method_waits: ({ number }) => [
    "The chosen scoring method is not yet in use.",
    `The usual one decides until ${headcount(number)} and over 20 samples are enrolled.`,
  ],
  channel_unused: ({ channel, number }) => [
    `“${channelName(channel)}” is not yet used.`,
    `Add samples that show it, for at least ${headcount(number)}.`,
  ],
  channel_strict: ({ channel, number }) => [
    `“${channelName(channel)}” counts only when two pictures are very alike.`,
    `Add samples that show it, for at least ${headcount(number)}.`,
  ],
  no_face_channel: () => [
    "Faces are not compared.",
    "A stranger in an enrolled person's clothes can be wrongly recognised. ",
    FOR_ADMIN,
  ],
  channel_left_out: ({ channel }) => [
    `“${channelName(channel)}” is not used, because its model did not load.`,
    FOR_ADMIN,
  ],
  channel_fell_back: ({ channel }) => [
    `“${channelName(channel)}” uses a second-choice model.`,
    "It keeps that model once anyone is enrolled. ",
    FOR_ADMIN,
  ],
  channel_lost: ({ channel }) => [
    `“${channelName(channel)}” is no longer used.`,
    "What the samples hold of it is kept. ",
    FOR_ADMIN,
  ],
  no_person_detector: () => [
    "People are found by their faces alone.",
    "Someone who looks away from the camera goes unnoticed. ",
    FOR_ADMIN,
  ],
  gpu_unused: () => ["The graphics card is not used.", "Pictures take longer. ", FOR_ADMIN],
  setup: () => ["Part of the service is not set up as intended.", FOR_ADMIN],
};

/** `advice` is an entry of the list of that name in `GET /profiles`. */
export function adviceNotice(advice) {
  const [headline, ...rest] = (ADVICE[advice.code] ?? ADVICE.setup)(advice);
  return notice("warning", h("strong", headline), " ", rest);
}
