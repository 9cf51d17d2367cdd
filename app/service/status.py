"""How the service is doing: readiness, the live epoch, and the gauges."""

import asyncio
import math
import time
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from app.replica import recorder as audit
from app.replica import searcher as search
from app.service.core import Service
from app.store import reviews
from app.store.records import EventRecord
from models.errors import Unavailable

SCRAPE_WAIT = 1.0
"""Metrics matter most when the database is down, so a scrape waits no longer for it."""


def check_ready(service: Service) -> None:
    service.require_ready()
    if not service.ingest.ready:
        raise Unavailable(
            "ingest_unavailable",
            "Nothing is ready to embed pictures. If this lasts, read the worker's log.",
        )


async def describe_epoch(service: Service) -> dict[str, Any]:
    summary = asdict(await asyncio.to_thread(service.gallery.summary))
    unused = {"in_use": False, "holders": 0, "score_mean": None, "score_std": None}
    return summary | {
        "age": max(0.0, time.time() - summary["built_at"]),
        "admission": service.settings.admission,
        "channels": {
            name: asdict(channel) | summary["channels"].get(name, unused)
            for name, channel in service.channels.items()
        },
        "warnings": [*service.warnings, *summary["warnings"]],
    }


async def refresh_epoch(service: Service, key_id: str) -> dict[str, Any]:
    await service.epochs.refresh()
    await service.audit.commit(EventRecord(kind="refresh", key_id=key_id))
    return await describe_epoch(service)


async def render_metrics(service: Service) -> bytes:
    metrics, settings = service.metrics, service.settings
    epoch = await describe_epoch(service)
    try:
        check_ready(service)
        metrics.ready.set(1)
    except Unavailable:
        metrics.ready.set(0)
    for name in ("identities", "exemplars", "non_members", "calibrated", "target_fpir"):
        getattr(metrics, name).set(epoch[name])
    metrics.threshold.set(math.nan if epoch["threshold"] is None else epoch["threshold"])
    metrics.epoch_age.set(epoch["age"])
    metrics.replica_lag.set(service.replica.lag)
    metrics.log_position.set(service.replica.position)

    for name, channel in epoch["channels"].items():
        available = channel["backbone"] == "external" or service.ingest.ready
        metrics.channel_available.labels(name).set(available)
        metrics.channel_in_use.labels(name).set(channel["in_use"])
        for found in ("yes", "no"):
            metrics.channel_sightings.labels(name, found)
    for name in service.lost_channels:
        metrics.channel_available.labels(name).set(0)

    queues = {
        "ingest": (service.ingest.pending, settings.queue_size),
        "search": (service.searcher.pending, search.CAPACITY),
        "events": (service.audit.pending, audit.CAPACITY),
    }
    with suppress(Unavailable, TimeoutError):
        async with asyncio.timeout(SCRAPE_WAIT):
            waiting = await service.storage.read(reviews.count, time.time())
        queues["review"] = (waiting, settings.max_reviews)
    for name, (depth, capacity) in queues.items():
        metrics.queue_depth.labels(name).set(depth)
        metrics.queue_capacity.labels(name).set(capacity)
    return metrics.render()
