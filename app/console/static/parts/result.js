// One decision, and the reasons for it.

import { h } from "../lib/dom.js";
import { NONE, decimal, nameOf, percent, score } from "../lib/format.js";
import { badge, facts, shareBar, table } from "../lib/widgets.js";
import {
  ADMISSIONS,
  NOTES,
  PROBLEMS,
  REASONS,
  REASON_DETAILS,
  channelName,
  explain,
} from "../lib/words.js";
import { personLink } from "./people.js";
import { faceCrop } from "./pictures.js";

export const toneOf = ({ decision }) => (decision === "accept" ? "good" : "warning");

export function resultCard(result, number) {
  const { reason, note, calibrated, seen, candidates } = result;
  const accepted = result.decision === "accept";
  const why = note
    ? `The score was high enough, but it was turned away. ${explain(NOTES, note)}`
    : explain(REASON_DETAILS, reason);
  const headline = accepted ? ["Recognised as ", nameOf(result)] : explain(REASONS, reason);
  return h(
    "section.card.result",
    h(
      "div.media",
      result.crop && faceCrop(result.crop, `Person ${number}, as found`),
      h(
        "div.stack.tight",
        h("h2.row", h(`span.number.${toneOf(result)}`, number), h("span", headline)),
        h("p", why),
      ),
    ),
    scoreGauge(result),
    !calibrated &&
      result.score !== null &&
      h("p.hint", "With so few people enrolled, the score is a plain likeness, from −1 to 1."),
    facts([
      accepted && ["Person", personLink(result.id, result)],
      seen && ["In the clip", `From ${decimal(seen[0], 1)} to ${decimal(seen[1], 1)} seconds`],
      ...Object.entries(result.quality).map(([name, quality]) => [
        channelName(name),
        `Found, with a quality of ${percent(quality)}`,
      ]),
      ...Object.entries(result.missing).map(([name, code]) => [
        channelName(name),
        explain(PROBLEMS, code),
      ]),
      ["Learning", learning(result.admission)],
    ]),
    candidates.length > 0 &&
      h(
        "details",
        h("summary", "Closest people"),
        !accepted && h("p.hint", "Someone is always closest. None of these is a match."),
        table(
          ["Person", "Score", "Likeness, and share of the score"],
          candidates.map((candidate) => [
            personLink(candidate.id, candidate),
            score(candidate.score, calibrated),
            Object.entries(candidate.channels).map(channelMatch),
          ]),
        ),
      ),
  );
}

function channelMatch([name, { similarity, weight }]) {
  return h("div.row", `${channelName(name)} ${decimal(similarity, 3)}`, shareBar(weight));
}

function learning({ admitted, review_id, reason }) {
  const outcome = admitted
    ? badge("good", "Learnt")
    : review_id
      ? badge("warning", "Sent for review")
      : badge("plain", "Nothing kept");
  return [outcome, " ", explain(ADMISSIONS, reason)];
}

/** The score as a bar, against a mark at the threshold. */
export function scoreGauge({ score: value, threshold, calibrated = true, decision }) {
  if (value === null) return null;
  const words = h(
    "div.gauge-labels",
    h("span", "Score ", h("strong", score(value, calibrated))),
    h("span", "Threshold ", h("strong", threshold === null ? NONE : score(threshold, calibrated))),
  );
  if (threshold === null) return words;
  // The threshold is always in the middle. A cosine's scale ends at 1.
  const reach = calibrated ? Math.max(Math.abs(threshold), 1) : Math.max(1 - threshold, 0.01);
  const share = 0.5 + (value - threshold) / (2 * reach);
  const bar = h("span");
  bar.style.width = `${100 * Math.min(Math.max(share, 0.02), 1)}%`;
  return h("div.stack.tight", words, h(`div.bar.gauge.${toneOf({ decision })}`, bar));
}
