"""How well the live epoch describes the gallery."""

import time
from collections.abc import Iterator

import numpy as np

from app.fusion.registry import METHODS
from app.fusion.samples import Bools
from app.fusion.threshold import supported_fpir
from app.gallery.live import Live
from app.gallery.rehearsal import NonMembers
from app.gallery.roster import Roster
from app.gallery.rules import Rules
from app.gallery.traffic import News
from app.gallery.types import ChannelSummary, Staleness, Summary
from models.advisory import Advisory
from models.pool import FLOOR_GALLERY, NO_FACE, Pool

DRIFT = 0.05
"""The share of identities, or of a channel's holders, that may change within an epoch."""
SETTLE_SECONDS = 600
"""A smaller change waits this long for company."""
QUICK_PEOPLE, QUICK_ROWS = 50, 1000
LEAST_NEWS = 32


def is_small(roster: Roster, live: Live) -> bool:
    has_few = len(roster.person_of) <= QUICK_PEOPLE or not live.in_use(roster).any()
    return has_few and len(roster) <= QUICK_ROWS


def staleness(roster: Roster, live: Live, non_members: NonMembers, news: News) -> Staleness:
    epoch, identities = live.epoch, len(roster.person_of)
    changed = len(live.changed) + max(len(epoch.keys) - (identities - len(live.changed)), 0)
    new_strangers = non_members.digest != epoch.non_members
    if (changed or new_strangers) and is_small(roster, live):
        return Staleness.URGENT
    heard = len(news.rows) if len(news.rows) >= LEAST_NEWS else 0
    drifted = (
        new_strangers
        # A changed identity is both a loss to the epoch and a newcomer, so it was counted twice.
        or changed > 2 * DRIFT * identities
        or (np.abs(roster.holders - epoch.holders) > DRIFT * epoch.holders).any()
        or heard > max(len(epoch.traffic), identities) / 2
        or (bool(changed or heard) and time.time() - epoch.built_at > SETTLE_SECONDS)
    )
    return Staleness.DRIFTED if drifted else Staleness.FRESH


def summarise(roster: Roster, live: Live, rules: Rules, non_members: NonMembers) -> Summary:
    epoch, target, in_use = live.epoch, rules.policy.target_fpir, live.in_use(roster)
    stats, deciding = epoch.statistics, in_use & rules.identifying
    is_calibrated = bool(deciding.any())
    method = epoch.method if is_calibrated else rules.policy.method
    channels = {}
    for k, (name, holders) in enumerate(zip(roster.channels, roster.holders.tolist(), strict=True)):
        mean, std = float(stats.score_mean[k]), float(stats.score_std[k])
        pairs = (mean, std) if in_use[k] and not np.isnan(mean) else (None, None)
        channels[name] = ChannelSummary(bool(in_use[k]), holders, *pairs)
    # A reference curve vouches as far as the people whom it was measured on.
    curves = [c.curve for c, decides in zip(rules.channels, deciding, strict=True) if decides]
    measured = min((curve.people if curve else 0 for curve in curves), default=0)
    strangers = max(epoch.thresholds.strangers, measured if live.method.is_normal else 0)
    summary = Summary(
        method,
        epoch.built_at,
        is_calibrated,
        live.usual_threshold(roster, target) if is_calibrated else None,
        target,
        supported_fpir(strangers) if is_calibrated else None,
        len(roster.person_of),
        len(roster),
        len(non_members.samples),
        channels,
        [],
        epoch.thresholds.set_aside,
        len(epoch.traffic),
    )
    summary.warnings.extend(_warnings(summary, rules, stats.used))
    return summary


def _warnings(summary: Summary, rules: Rules, used: Bools) -> Iterator[str]:
    target = summary.target_fpir
    if Pool(tuple(rules.channels)).lacks_face:
        yield NO_FACE
    if not summary.calibrated:
        if not used[rules.identifying].any():
            yield Advisory(
                f"The gallery is too small: nobody matches until {FLOOR_GALLERY + 1} people are "
                "enrolled. With a `curve` or a `floor` in the pool file, one is enough.",
                "too_few_people",
                number=FLOOR_GALLERY + 1,
            )
        return
    if summary.method != (wanted := rules.policy.method):
        crowd = METHODS[wanted].least_holders
        yield Advisory(
            f"The `{wanted}` method needs {crowd} identities and over 20 exemplars. "
            "Until then `default` decides.",
            "paper_method_waits",
            number=crowd,
        )
    least = METHODS[summary.method].least_holders
    for channel, has_scale in zip(rules.channels, used, strict=True):
        name, holders = channel.name, summary.channels[channel.name].holders
        until = f"until {least} identities have it"
        if holders and not has_scale:
            detail = f"Channel '{name}' is left out of fusion {until}."
            yield Advisory(detail, "channel_unused", name, least)
        elif 0 < holders < least and channel.curve is None and channel.floor is None:
            detail = f"Channel '{name}' matches only very like views {until}."
            yield Advisory(detail, "channel_strict", name, least)
    if summary.supported_fpir is None or summary.supported_fpir > target:
        needed = round(3 / target)
        yield Advisory(
            f"The gallery is too small to vouch for a false-positive rate of {target:.2%}, so the "
            f"threshold is extrapolated. Enrol more photos, or send {needed} "
            "non-members to POST /calibration.",
            "target_unproven",
            number=needed,
        )
    if summary.set_aside:
        yield Advisory(
            f"Non-member samples set aside, for scoring as members do: {summary.set_aside}. "
            "`dprime calibrate --list` shows them.",
            "strangers_set_aside",
            number=summary.set_aside,
        )
