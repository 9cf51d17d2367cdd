"""Whether a worker's models are the ones that a replica needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from models.advisory import Advisory
from models.errors import SetupError
from models.heads import slot_of
from models.pool import Channel, Pool
from models.pool_file import EXTERNAL, ChannelSpec
from models.weights import fingerprint
from workers.pipeline.loading import external_channel, overridden


@dataclass(frozen=True, slots=True)
class Card:
    """What a replica or a worker says of itself."""

    host: str
    pinned: dict[str, str]
    """The backbone that each channel must have."""
    pool: Pool | None
    """None for a replica that is still waiting for its first worker."""


def models_of(pool: Pool) -> dict[str, Channel]:
    """The channels that a worker has to embed."""
    return {channel.name: channel for channel in pool.channels if channel.backbone != EXTERNAL}


def queue_of(pool: Pool) -> str:
    """Workers share a queue only if their models are the same."""
    channels = models_of(pool).values()
    return fingerprint(*sorted(f"{channel.name} {_model(channel)}" for channel in channels))


def differences(needed: Pool, offered: Pool) -> list[str]:
    """Why a worker cannot serve a replica. Channels that only the worker has do no harm."""
    has = {name: _model(channel) for name, channel in models_of(offered).items()}
    return [
        f"Channel '{name}' needs {_model(channel)}, but the worker has {has.get(name, 'nothing')}."
        for name, channel in models_of(needed).items()
        if has.get(name) != _model(channel)
    ]


def choose_pool(
    specs: Sequence[ChannelSpec],
    pinned: Mapping[str, str],
    workers: Sequence[Card],
    replicas: Sequence[Card],
) -> Pool:
    """A starting replica's pool: its own pool file, filled with one worker's models."""
    pools, faults = [], []
    for worker in workers:
        offered = worker.pool or Pool(())
        if unmet := _unmet(specs, pinned, offered):
            faults.append(f"On {worker.host}: {' '.join(unmet)}")
        else:
            pools.append(_filled(specs, offered))
    if not pools:
        raise SetupError(*mismatch(faults))
    in_use = {queue_of(replica.pool) for replica in replicas if replica.pool}
    return max(pools, key=lambda pool: (queue_of(pool) in in_use, len(pool.channels)))


def mismatch(findings: Sequence[str]) -> tuple[str, str]:
    return (
        "worker_mismatch",
        f"The worker's models differ from the service's. {' '.join(findings)} "
        "Give every worker and replica the same pool file, and every worker the same weights.",
    )


def _unmet(specs: Sequence[ChannelSpec], pinned: Mapping[str, str], offered: Pool) -> list[str]:
    has = {slot_of(name): channel for name, channel in models_of(offered).items()}
    wanted = [spec for spec in specs if not spec.external]
    has_none = not any(spec.name in has for spec in wanted)
    faults = []
    for spec in wanted:
        is_pinned = pinned.get(spec.name) in spec.choices
        allowed = (pinned[spec.name],) if is_pinned else spec.choices
        actual = has[spec.name].backbone if spec.name in has else None
        may_be_left_out = actual is None and not is_pinned and not has_none
        if actual not in allowed and not may_be_left_out:
            faults.append(
                f"Channel '{spec.name}' needs {' or '.join(allowed)}, "
                f"but the worker has {actual or 'nothing'}."
            )
    return faults


def _filled(specs: Sequence[ChannelSpec], offered: Pool) -> Pool:
    has = models_of(offered).values()
    channels, warnings = [], list(offered.warnings)
    for spec in specs:
        if spec.external:
            channels.append(external_channel(spec))
        elif own := [channel for channel in has if slot_of(channel.name) == spec.name]:
            channels += [overridden(channel, spec.using(channel.backbone)) for channel in own]
        elif not any(f"'{spec.name}'" in warning for warning in warnings):
            detail = f"Channel '{spec.name}' is left out. The worker's pool file lacks it."
            warnings.append(Advisory(detail, "channel_left_out", spec.name))
    return Pool(tuple(channels), tuple(warnings), offered.detectors)


def _model(channel: Channel) -> str:
    return f"{channel.backbone} ({channel.dim} numbers, fingerprint {channel.fingerprint})"
