// Server-sent events by `fetch`, because `EventSource` cannot send the key in a header.

import { request } from "./api.js";
import { pause } from "./dom.js";

const RETRY_SECONDS = 2;

/**
 * Follows one of the service's streams until `signal` aborts: from now on, or from `after`.
 * After a break it resumes where it was.
 */
export async function follow(path, { query, after, signal, onEvents, onConnected }) {
  while (!signal.aborted) {
    try {
      const response = await request("GET", path, { query: { ...query, after }, signal });
      onConnected(true);
      for await (const { events, lastId } of readEvents(response.body)) {
        after = lastId ?? after;
        if (events.length && !signal.aborted) onEvents(events);
      }
    } catch {
      // A broken stream and a finished one are mended in the same way.
    }
    if (signal.aborted) return;
    onConnected(false);
    await pause(RETRY_SECONDS);
  }
}

/** Yields the whole messages of each chunk together. The service gives each one `data` line. */
async function* readEvents(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const messages = (unfinished + chunk.value).split("\n\n");
    unfinished = messages.pop();
    const lines = messages.flatMap((message) => message.split("\n"));
    const values = (name) =>
      lines.filter((line) => line.startsWith(name)).map((line) => line.slice(name.length));
    yield {
      events: values("data: ").map((text) => JSON.parse(text)),
      lastId: values("id: ").at(-1),
    };
  }
}
