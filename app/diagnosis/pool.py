"""The models, and whether the gallery was made with them."""

from collections.abc import Iterator

from app.diagnosis.finding import Finding
from app.settings import Settings
from app.store import channels
from models.heads import slot_of
from models.pool import Channel
from models.pool_file import read_pool_file


def models(settings: Settings, held: dict[str, Channel], load: bool) -> Iterator[Finding]:
    specs = read_pool_file(settings.pool)
    if not load:
        names = ", ".join(spec.name for spec in specs)
        yield Finding("models", "ok", f"The pool names {names}. They were not loaded.")
        return

    from models.weights import without_downloads
    from workers.pipeline.embedder import Embedder

    with without_downloads():
        pinned = {slot_of(name): channel.backbone for name, channel in held.items()}
        pool = Embedder(settings.ingest, pinned).pool
    stored = {slot_of(name): channel for name, channel in held.items()}
    for channel in pool.channels:
        yield _channel(channel, stored.get(slot_of(channel.name), channel))
    if pool.detectors:
        yield Finding("detectors", "ok", " ".join(pool.detectors))
    yield from (Finding("models", "warning", warning) for warning in pool.warnings)
    for name in sorted(stored.keys() - {slot_of(channel.name) for channel in pool.channels}):
        yield Finding(name, "warning", "The gallery has this channel, but the pool does not.")
    if not pool.can_identify:
        advice = "No channel can identify people. `dprime models pull` fetches the weights."
        yield Finding("models", "problem", advice)


def _channel(channel: Channel, stored: Channel) -> Finding:
    if not channels.same_model(channel, stored):
        return Finding(
            channel.name,
            "problem",
            f"The gallery's vectors are from another model ({stored.backbone}, {stored.dim} "
            f"numbers). Put that one back, or run `dprime reembed`. {channel.note}".strip(),
        )
    role = "supporting" if channel.supporting else "identifying"
    facts = f"{channel.backbone}, {channel.dim} numbers, {role}. {channel.note}"
    return Finding(channel.name, "ok", facts.strip())
