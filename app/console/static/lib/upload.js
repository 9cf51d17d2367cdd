// Sending many files for enrolment or calibration, and learning what became of each.

import { postFiles } from "./api.js";
import { signInGuard } from "./lasting.js";

// Files go together, so that the service can notice the odd one out.
const BATCH_FILES = 32;
const BATCH_BYTES = 24 * 2 ** 20;

/**
 * Yields `{file, reply, skipped, warnings, used, exemplarId}` for each file, in order.
 * An error that is no single file's fault is thrown, and the remaining files are not sent.
 */
export function upload(path, files, fields) {
  return inBatches(files, (batch) => postFiles(path, batch, fields));
}

/**
 * As `upload`, for one person, and changing nobody's details. `person` has the `id` of someone who
 * is enrolled, or else the details of someone new, and gets its `id` with the first stored photo.
 * Throws `identity_not_found` if they have been erased, and `identity_taken` if they are not new.
 */
export function enrol(person, files, options) {
  return inBatches(files, async (batch) => {
    if (person.id) return postFiles(`identities/${person.id}/exemplars`, batch, options);
    const reply = await postFiles("enroll", batch, { ...person, ...options, create_only: true });
    person.id = reply.id;
    return reply;
  });
}

async function* inBatches(files, post) {
  const checkSignIn = signInGuard();
  function guarded(batch) {
    checkSignIn();
    return post(batch);
  }
  for (const batch of batches(files)) yield* send(batch, guarded);
}

function* batches(files) {
  let batch = [];
  let bytes = 0;
  for (const file of files) {
    if (batch.length === BATCH_FILES || (batch.length && bytes + file.size > BATCH_BYTES)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(file);
    bytes += file.size;
  }
  if (batch.length) yield batch;
}

async function* send(files, post) {
  let reply;
  try {
    reply = await post(files);
  } catch (error) {
    const { code, detail, skipped } = error.document ?? {};
    if (skipped) {
      reply = { skipped };
    } else if (code !== "body_too_large") {
      throw error;
    } else if (files.length === 1) {
      reply = { skipped: [{ index: 0, reason: code, detail }] };
    } else {
      for (const file of files) yield* send([file], post);
      return;
    }
  }
  const stored = [...(reply.exemplars ?? [])];
  for (const [index, file] of files.entries()) {
    const own = (entries = []) => entries.filter((entry) => entry.index === index);
    const [skipped] = own(reply.skipped);
    const exemplarId = skipped ? null : stored.shift();
    yield {
      file,
      reply,
      skipped,
      warnings: own(reply.warnings),
      used: own(reply.used),
      exemplarId,
    };
  }
}
