// How the broker and the webhooks are doing, in plain words.

import { h } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { badge, table } from "../lib/widgets.js";

const HEADINGS = ["Output", "State", "Waiting", "Sent", "Dropped as too old", "Last sent"];

const STATES = {
  ok: { tone: "good", name: "Working" },
  failing: { tone: "bad", name: "Failing", advice: "It is tried again." },
  stopped: {
    tone: "warning",
    name: "Stopped",
    advice: "It is no longer in the site file, or the service that had it was stopped.",
  },
  silent: {
    tone: "bad",
    name: "No news",
    advice: "The service that sent to it has gone. Start it again with its site file.",
  },
};

export function outputsTable(outputs) {
  if (outputs.length) return table(HEADINGS, outputs.map(cells));
  return h(
    "p.muted",
    "None is set up. The site file can send each visit to an MQTT broker, such as Home " +
      "Assistant's, or to a webhook.",
  );
}

function cells({ name, state, problem, waiting, sent, expired, sent_at }) {
  const { tone, name: stateName, advice } = STATES[state];
  return [
    h(
      "strong",
      name === "mqtt" ? "MQTT broker" : ["Webhook ", h("bdi", name.replace(/^\w+\./, ""))],
    ),
    [badge(tone, stateName), advice && h("p.hint", problem && [h("bdi", problem), " "], advice)],
    ...[waiting, sent, expired].map((number) => number.toLocaleString()),
    sent_at ? moment(sent_at) : "Never",
  ];
}
