// The service's codes, in plain words. tests/console checks that none is missing.

/** A code that is newer than this file falls back on the service's own words, or on itself. */
export function explain(words, code, fallback) {
  return Object.hasOwn(words, code) ? words[code] : (fallback ?? code.replaceAll("_", " "));
}

export const REASONS = {
  match: "Recognised",
  unknown_person: "Not recognised",
  unusable_sample: "Nothing to go on",
  empty_gallery: "Nobody is enrolled",
  gallery_too_small: "Too few people enrolled",
};

export const REASON_DETAILS = {
  match: "The score reached the threshold, so this counts as a match.",
  unknown_person: "No enrolled person is similar enough.",
  unusable_sample: "The picture shows nothing that can identify a person, such as a clear face.",
  empty_gallery: "There is nobody to compare the picture with. Enrol someone first.",
  gallery_too_small:
    "With so few people enrolled, the service cannot yet tell a match from chance. Enrol more.",
};

/** Why a likeness was turned away, or could not be judged. */
export const NOTES = {
  below_floor:
    "With few people enrolled, the pictures themselves must also be very alike, and these are not.",
  only_supporting_evidence:
    "The likeness rests on weak clues, such as general appearance, which cannot identify anyone.",
  contradicted: "The rest looks right, but a clear view of the face says that it is someone else.",
  unlike_trusted_exemplars:
    "It resembles what the service learnt by itself, but not the samples an operator vouched for.",
  taken_in_frame: "Someone else in the same picture is a better match for that person.",
  other_person: "This visit was already found to be someone else's.",
  expired: "It resembles someone whose date of erasure has passed.",
  denied: "An operator has said that this very sighting is not the person it resembles.",
  too_few_holders: "Too few people have a sample of what this picture shows, such as the body.",
};

/** Why a sighting was learnt, or was not. */
export const ADMISSIONS = {
  admitted: "The match was certain enough to keep as a new sample.",
  not_requested: "Learning was not asked for.",
  withheld: "This key is not told.",
  off: "Learning is switched off on this service.",
  not_calibrated: "With so few people enrolled, this result is not sure enough to learn from.",
  rejected: "It was not a match.",
  duplicate: "The service already has a sample just like it.",
  infrared_not_calibrated: "Infrared is not learnt until infrared strangers have calibrated it.",
  low_score: "It matched, but not strongly enough to learn from unchecked.",
  small_lead: "It matched, but another person came close.",
  low_quality: "The picture is not clear enough to learn from.",
  contested: "Two people in the picture matched the same person.",
  same_track: "A sample was already taken from this visit.",
  too_weak_for_visit: "It matched, but not strongly enough to say whose visit this is.",
  other_person: "This visit was already found to be someone else's.",
  gallery_changed: "The person's samples changed while it was being checked.",
  erased: "The person was erased while it was being checked.",
  unavailable: "The database could not be reached.",
};

export const LEARNING_RULES = {
  guarded: "It learns only from very sure matches, and asks you about doubtful ones.",
  score: "It learns from every match with a high score, and asks you nothing.",
  margin: "It learns from every match that is well ahead of the next person, and asks you nothing.",
  off: "It learns nothing by itself.",
};

/** Refused files, channels that found nothing, and errors. Those with limits speak for themselves. */
export const PROBLEMS = {
  no_face: "No face was found. Use a photo taken from the front, in good light.",
  poor_face: "The face is too small, blurred or turned away.",
  covered_face: "The face is covered. Use a photo without a mask, scarf or dark glasses.",
  no_body: "The whole body is not in view.",
  no_person: "Nobody was found in the picture.",
  no_silhouettes: "A walk can only be measured in a video.",
  track_too_short: "The person is in view too briefly to measure their walk.",
  not_walking: "The person is not walking.",
  bad_model_output: "The model could not make sense of the picture.",
  unusable_sample: "Nothing in the picture can identify a person.",
  several_people: "The picture shows more than one person.",
  duplicate: "It was stored before, so nothing changed.",
  empty_image: "The file is empty.",
  unsupported_image: "This is not a picture that can be read. JPEG, PNG, WebP and HEIC all work.",
  damaged_image: "The file is damaged or incomplete. Copy it again from where it came.",
  image_too_small: "The picture is too small to show a person.",
  embeddings_only: "This service takes no pictures, only measurements made by another program.",
  body_too_large: "The file is larger than this service takes. Use a smaller copy.",
  identity_taken: "Another person has this ID. Choose another, or merge the two.",
  identity_not_found: "This person is not enrolled. They may have been erased or merged.",
  review_not_found: "This sighting has expired, or someone else has decided it.",
  verdict_not_found: "This verdict can no longer be undone. It is too old, or was undone already.",
  later_verdict: "A later verdict was given on this visit. That one must be undone first.",
  more_than_counted:
    "There are now more samples than were counted, so none was removed. Cancel, and look again.",
  changed_meanwhile: "Someone else changed this meanwhile, so nothing was saved.",
  invalid_key: "This key is unknown or was revoked. Ask an admin for one.",
  rate_limited: "This key is making too many requests. Wait a moment, then try again.",
  queue_full: "The service is busy. Wait a moment, then try again.",
  unreachable: "The service did not answer. Check that it is running, then try again.",
};

export const CAUTIONS = {
  weakly_enrolled: "No clear photo",
  looks_like_other: "Looks like someone else",
  unlike_self: "Unlike their other photos",
  too_small: "Very small",
  other_faces: "Other faces in the photo",
  covered_face: "Face covered",
};

export const CAUTION_DETAILS = {
  weakly_enrolled: "They may be missed. Add a sharp photo of their face.",
  looks_like_other: "The two could be mixed up. If they are one person, merge them.",
  unlike_self: "Check that it shows the right person.",
  too_small: "The photo, or the face in it, is tiny, so they may be missed. Add a larger one.",
  other_faces: "Check that the face used is the right person's.",
  covered_face: "Add a photo without a mask, scarf or dark glasses.",
};

export const SOURCES = { enrolled: "Enrolled", confirmed: "Confirmed", admitted: "Learnt" };

export const VERDICTS = {
  confirm: "Confirmed as this person",
  reassign: "Reassigned to this person",
  deny: "Not this person",
};

export const EVENT_KINDS = {
  identify: "Sighting",
  enroll: "Enrolment",
  edit: "Details edited",
  merge: "People merged",
  erase: "Person erased",
  export: "Data exported",
  remove_exemplar: "Sample removed",
  undo: "Learning undone",
  review: "Verdict given",
  undo_verdict: "Verdict undone",
  calibrate: "Calibration",
  refresh: "Threshold recalculated",
  create_key: "Key created",
  revoke_key: "Key revoked",
  restore: "Backup restored",
  reembed: "Samples measured again",
  forget_camera: "Camera forgotten",
};

export const ROLES = {
  device: "For a camera. It can identify pictures, and learns only who was recognised.",
  operator: "It can identify, enrol, browse, review and erase.",
  listener: "For a program that acts on visits. It can read who came and when, and nothing else.",
  monitor: "It can read the service's health, and nothing about people.",
  admin: "It can do everything, and manage keys.",
  camera:
    "For a trusted program that sends its own measurements. It can only identify, but the scores it gets reveal everyone who is enrolled.",
};

const CHANNELS = { face: "Face", body: "Body", gait: "Gait", stfer: "Appearance (STFER)" };

const HEADS = {
  "day-short": "by day, same clothes",
  "day-long": "by day, any clothes",
  "night-short": "at night, same clothes",
  "night-long": "at night, any clothes",
  "all-day-short": "day against night, same clothes",
  "all-day-long": "day against night, any clothes",
};

export function channelName(name) {
  const [slot, head] = name.split(".");
  const whole = explain(CHANNELS, slot, slot);
  return head ? `${whole}: ${explain(HEADS, head, head)}` : whole;
}
