"""How well the live epoch describes the gallery."""

import time

import numpy as np

from app.fusion.samples import MIN_HOLDERS
from app.fusion.threshold import supported_fpir
from app.gallery.build import NonMembers
from app.gallery.live import Live
from app.gallery.roster import Roster
from app.gallery.rules import FLOOR_UNTIL, Rules
from app.gallery.types import ChannelSummary, Staleness, Summary

DRIFT = 0.05
"""The share of identities, or of a channel's holders, that may change within an epoch."""
SETTLE_SECONDS = 600
"""A smaller change waits this long for company."""
QUICK_ROWS = 1000


def staleness(roster: Roster, live: Live, non_members: NonMembers) -> Staleness:
    epoch, identities = live.epoch, len(roster.person_of)
    changed = len(live.changed) + max(len(epoch.keys) - (identities - len(live.changed)), 0)
    new_strangers = non_members.digest != epoch.non_members
    if not changed and not new_strangers:
        return Staleness.FRESH
    if len(roster) <= QUICK_ROWS and (identities <= FLOOR_UNTIL or live.scorer is None):
        return Staleness.URGENT
    # A changed identity is both a loss to the epoch and a newcomer, so it was counted twice.
    drifted = (
        changed > 2 * DRIFT * identities
        or (np.abs(roster.holders - epoch.holders) > DRIFT * epoch.holders).any()
        or time.time() - epoch.built_at > SETTLE_SECONDS
    )
    return Staleness.DRIFTED if drifted or new_strangers or live.scorer is None else Staleness.FRESH


def summarise(roster: Roster, live: Live, rules: Rules, non_members: NonMembers) -> Summary:
    identities, target = len(roster.person_of), rules.policy.target_fpir
    calibration = live.epoch.calibration if live.scorer else None
    holders = zip(roster.channels, roster.holders.tolist(), strict=True)
    channels = {name: ChannelSummary(False, count, None, None) for name, count in holders}
    warnings = []
    threshold: float | None
    supported: float | None
    if calibration:
        stats, threshold = calibration.statistics, calibration.thresholds.usual
        supported = supported_fpir(calibration.thresholds.strangers)
        for k, (name, channel) in enumerate(channels.items()):
            if stats.used[k]:
                mean, std = float(stats.score_mean[k]), float(stats.score_std[k])
                channels[name] = ChannelSummary(True, channel.holders, mean, std)
            else:
                warnings.append(
                    f"Channel '{name}' is left out of fusion "
                    f"until {MIN_HOLDERS} identities have it."
                )
        if supported > target:
            warnings.append(
                f"The gallery is too small to vouch for a false-positive rate of {target:.2%}: it "
                f"supports {supported:.2%}, and the threshold is extrapolated from there. Enrol "
                f"more photos, or send {round(3 / target)} non-members to POST /calibration."
            )
    else:
        floors = [floor for floor in rules.floors(identities).tolist() if not np.isnan(floor)]
        threshold, supported = next(iter(floors), None), None
        meanwhile = "the floor decides" if floors else "the pool has no floor, so nobody matches"
        warnings.append(
            f"The gallery is too small to hold a false-positive rate of {target:.2%}. That takes "
            f"{MIN_HOLDERS} identities and over 20 exemplars. Until then {meanwhile}."
        )
    return Summary(
        rules.policy.method,
        live.epoch.built_at,
        calibration is not None,
        threshold,
        target,
        supported,
        identities,
        len(roster),
        len(non_members.samples),
        channels,
        warnings,
    )
