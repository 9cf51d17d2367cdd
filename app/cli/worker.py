"""`dprime worker`: embed samples for the replicas that share a Redis."""

import logging
import signal
import socket
import sys
from pathlib import Path
from typing import Annotated

import typer

from app.cli.display import say
from models.errors import SetupError


def worker(
    pool: Annotated[Path | None, typer.Option(help="The pool file that the replicas use.")] = None,
    threads: Annotated[
        int, typer.Option(min=1, max=64, help="Batches of images embedded at once.")
    ] = 1,
    check: Annotated[
        bool, typer.Option("--check", help="Only check that a worker is alive on this host.")
    ] = False,
) -> None:
    """Embed images and clips for the replicas at DPRIME_REDIS_URL."""
    from app.settings import load_settings

    settings = load_settings(pool=pool)
    if settings.redis_url is None:
        raise SetupError(
            "no_redis",
            "A worker needs DPRIME_REDIS_URL, set as it is for `dprime serve`. "
            "On one machine, `dprime serve` alone is enough.",
        )
    if check:
        _check(settings.redis_url)
        return

    from workers.transport.celery_worker import Worker

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    # Until Celery takes the signal over. A container's first process would otherwise ignore it.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    running = Worker(settings.ingest, settings.redis_url, threads)
    for channel in running.pool.channels:
        facts = f"{channel.backbone}, fingerprint {channel.fingerprint}"
        say(f"  {channel.name}: {facts}. {channel.note}".rstrip())
    for detector in running.pool.detectors:
        say(f"  {detector}")
    for warning in running.pool.warnings:
        say(f"Warning: {warning}", "yellow")
    raise typer.Exit(running.run(lambda: say("The worker is ready.")))


def _check(redis_url: str) -> None:
    from workers.transport.celery_app import REDIS_ERRORS, connect
    from workers.transport.presence import Presence

    try:
        hosts = [card.host for card in Presence(connect(redis_url), "worker").cards("worker")]
    except REDIS_ERRORS as error:
        raise SetupError("redis_unavailable", f"Redis cannot be asked: {error}") from None
    host = socket.gethostname()
    if host not in hosts:
        raise SetupError("no_worker", f"No worker is ready on {host}. Read its log.")
    say(f"Workers ready: {hosts.count(host)} on {host}, {len(hosts)} in all.")
