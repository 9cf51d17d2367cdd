"""How replicas and workers reach Redis, and how Celery is set up on it."""

from typing import Any
from urllib.parse import urlsplit

from celery import Celery
from redis import Redis, RedisError

from models.errors import SetupError

TASK = "dprime.embed_waiting"
"""Its one argument is a lane's name. Celery's messages cannot expire, so they carry no pixels."""

SILENCE_SECONDS = 10.0
"""How long Redis may take to answer."""
CONNECTION: dict[str, Any] = {
    "socket_connect_timeout": SILENCE_SECONDS,
    "socket_timeout": SILENCE_SECONDS,
    "socket_keepalive": True,
}
REDIS_ERRORS = (RedisError, OSError)
ADVICE = "DPRIME_REDIS_URL should look like redis://:PASSWORD@HOST:6379/0."


def connect(redis_url: str) -> Redis:
    """A blocking client, which connects at its first command."""
    try:
        return Redis.from_url(redis_url, **CONNECTION)
    except ValueError:
        # The error may quote the password.
        raise SetupError("bad_setting", f"Redis's address cannot be read. {ADVICE}") from None


def make_celery(redis_url: str) -> Celery:
    app = Celery("dprime", set_as_current=False, fixups=[])
    app.conf.update(
        # CELERY_BROKER_URL, if another program has set it, would override `broker_url`.
        broker_read_url=_verified(redis_url),
        broker_write_url=_verified(redis_url),
        broker_transport_options={
            **CONNECTION,
            "global_keyprefix": "dprime:celery:",
            # A replica calls again by itself, so a lost task need not be restored.
            "ack_emulation": False,
            "max_retries": 0,
        },
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        accept_content=["json"],
        task_ignore_result=True,
        task_publish_retry=False,
        worker_enable_remote_control=False,
        # It spares tasks like ours, which are acknowledged first. Unset, it logs a warning.
        worker_cancel_long_running_tasks_on_connection_loss=True,
        # No limit. At a limit the thread pool idles until the event loop's next tick, a second on.
        worker_prefetch_multiplier=0,
    )
    return app


def _verified(url: str) -> str:
    """Unless it is told to, Celery does not check a TLS server's certificate."""
    parts = urlsplit(url)
    if parts.scheme != "rediss" or "ssl_cert_reqs=" in parts.query:
        return url
    return f"{url}{'&' if parts.query else '?'}ssl_cert_reqs=required"
