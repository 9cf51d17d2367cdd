"""What a watcher sends, and what a listener reads."""

import io
from datetime import datetime

import PIL.Image

from app.store import messages
from app.store.messages import MessageFilter
from dprime_client.contract.visits import Visit

DOOR = {"camera": "door", "track_id": "7"}
NOON = 1_700_000_000

PATIENT = {"visit_seconds": 3_600, "visit_wait": 60, "silent_seconds": 3_600}
"""Settings under which nothing lapses, however busy the machine is."""


def track(started=0, seen=1, ended=False, id="7"):
    """Times are seconds after `NOON`."""
    return {"track_id": id, "started_at": NOON + started, "seen_at": NOON + seen, "ended": ended}


def report(site, *tracks, name="door", state="live", **facts):
    camera = {"name": name, "state": state, "tracks": tracks, **facts}
    site.post("/cameras/reports", cameras=[camera])


def jpeg(size=(64, 36), colour="grey", kind="JPEG"):
    PIL.Image.new("RGB", size, colour).save(file := io.BytesIO(), kind)
    return file.getvalue()


def look(site, sample, at=0, **options):
    return site.identify(sample, **DOOR | {"captured_at": NOON + at, "admit": False} | options)


def visits(site, **filters):
    return site.get("/visits", **filters)["items"]


def as_told(listed):
    """Without what only a list says of a visit."""
    return [{name: visit[name] for name in Visit.model_fields} for visit in listed]


def times(visit, *names):
    return [datetime.fromisoformat(visit[name]).timestamp() - NOON for name in names]


def logged(site, **filters):
    """Each message so far, as its type and whom it names."""
    found, _ = site.run(site.service.database.read(messages.after, MessageFilter(**filters), 0))
    return [(each.type.removeprefix("visit."), each.data.identity) for each in found]
