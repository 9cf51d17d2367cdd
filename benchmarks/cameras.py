"""Live cameras through a real RTSP server: what they cost, and what is lost under load.

python -m benchmarks.cameras busy [--streams 8] [--minutes 20] [--full-hd]
python -m benchmarks.cameras idle [--streams 8] [--full-hd]

It needs `mediamtx`, and the tests' data for its pool and its clip. Every stream plays the clip at
the same time, so all the cameras are busy together. Run it on an otherwise idle machine.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from urllib.parse import quote

import av
import numpy as np
import psutil
import typer

from tests.cameras.clips import PASSAGES, ROOM, room_frames, save_stream
from tests.cameras.servers import PASSWORD, Mediamtx
from tests.servers import Dprime, eventually
from tests.shared import shared_data
from workers.ingest import IngestConfig, Limits
from workers.pipeline.eyes import DetectorEyes
from workers.pipeline.loading import load_framer
from workers.video.decoding import Clip
from workers.video.tracker import Tracker

cli = typer.Typer()

LOOP, EMPTY = 139.4, 5.0
"""Seconds: the whole clip, and its start before anyone comes."""
MEMBERS = 4
DECODE = """
import sys, threading, av
def decode(url):
    with av.open(url, options={"rtsp_transport": "tcp"}) as container:
        container.streams.video[0].thread_count = 1
        for _ in container.decode(video=0):
            pass
for url in sys.argv[1:]:
    threading.Thread(target=decode, args=(url,)).start()
"""


def make_clip(folder, seconds, full_hd):
    if full_hd:
        twice = (frame for frame in room_frames(0, seconds) for _ in range(2))
        return save_stream(folder / "clip.mp4", twice, (1920, 1080), 20, bit_rate=4_000_000)
    with av.open(str(shared_data(ROOM))) as source, av.open(folder / "clip.mp4", "w") as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if packet.dts is not None and packet.dts * packet.time_base < seconds:
                packet.stream = stream
                copy.mux(packet)
    return folder / "clip.mp4"


@contextmanager
def running_site(streams, seconds, full_hd):
    os.environ["CAMERA_PASSWORD"] = PASSWORD
    models = {"pool": shared_data("models/pool.toml"), "model_dir": shared_data("models")}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        clips = dict.fromkeys(
            map("c{}".format, range(streams)), make_clip(folder, seconds, full_hd)
        )
        with Dprime(folder, **models) as service:
            for number, span in enumerate(PASSAGES[:MEMBERS]):
                clip = save_stream(folder / "enrol.mp4", room_frames(*span)).read_bytes()
                service.client.post(f"/enroll?identity={number}", content=clip).raise_for_status()
        with Mediamtx(folder, clips) as rtsp:
            began = time.time()
            tables = (f'[cameras.{each}]\nurl = "{rtsp.url(each)}"\n' for each in clips)
            (folder / "site.toml").write_text("".join(tables))
            with Dprime(folder, site=folder / "site.toml", **models) as service:
                eventually(lambda: flowing(service) == streams, 60, 0.5)
                yield service, rtsp, began


def items(service, path, **filters):
    found = []
    while True:
        page = {} if path == "/cameras" else {"limit": 200, "offset": len(found)}
        reply = service.client.get(path, params=filters | page).raise_for_status().json()
        found += reply["items"]
        if len(found) >= reply["total"]:
            return found


def flowing(service):
    return sum(camera["fps"] > 0 for camera in items(service, "/cameras"))


def processes(service, rtsp):
    api = psutil.Process(service.process.pid)
    child = {each.cmdline()[-1]: each for each in api.children()}
    return {
        "watcher": child["app.watching.child"],
        "models": child["workers.transport.child"],
        "API": api,
        "mediamtx": psutil.Process(rtsp.process.pid),
    }


def cpu(process):
    return sum(process.cpu_times()[:2])


def moment(text):
    return datetime.fromisoformat(text).timestamp()


@cli.command()
def idle(streams: int = 8, seconds: float = 60, full_hd: bool = False) -> None:
    """The watcher on an empty room, beside a process that only receives and decodes the same."""
    with running_site(streams, EMPTY, full_hd) as (service, rtsp, _):
        urls = [rtsp.url(name, quote(PASSWORD, safe="")) for name in rtsp.clips]
        plain = psutil.Popen([sys.executable, "-c", DECODE, *urls], stderr=subprocess.DEVNULL)
        try:
            time.sleep(10)
            both = (processes(service, rtsp)["watcher"], plain)
            before = np.array([*map(cpu, both)])
            time.sleep(seconds)
            watching, decoding = (np.array([*map(cpu, both)]) - before) / seconds / streams
        finally:
            plain.kill()
    print(f"A camera takes {watching:.2%} of a core, and decoding alone {decoding:.2%}.")
    print(f"That is {watching / decoding:.2f} times as much.")


@cli.command()
def busy(streams: int = 8, minutes: float = 20, full_hd: bool = False) -> None:
    """Four of the clip's six people are enrolled, each from their own passage."""
    with running_site(streams, LOOP, full_hd) as (service, rtsp, began):
        parts, start = processes(service, rtsp), time.time()
        before = {name: cpu(each) for name, each in parts.items()}
        memory, states = defaultdict(list), Counter()
        while time.time() < start + 60 * minutes:
            time.sleep(5)
            states.update(camera["state"] for camera in items(service, "/cameras"))
            for name, each in parts.items():
                memory[name].append(each.memory_info().rss / 2**20)
        end = time.time()
        for name, each in parts.items():
            cores = (cpu(each) - before[name]) / (end - start)
            peaks = ", ".join(f"{max(part):.0f}" for part in np.array_split(memory[name], 4))
            print(f"{name:9} {cores:.2f} cores. Peak MB in each quarter of the run: {peaks}")
        shares = [c["dropped_frames"] / c["frames"] for c in items(service, "/cameras")]
        print(f"Frames dropped, by camera: {min(shares):.1%} to {max(shares):.1%}")
        print("States seen:", ", ".join(f"{k} {n / states.total():.0%}" for k, n in states.items()))
        report_visits(service, rtsp.clips, began, start, end)


def report_visits(service, cameras, began, start, end):
    first_answer, naming = {}, {}
    for event in items(service, "/events", kind="identify")[::-1]:
        first_answer.setdefault(event["track_id"], moment(event["at"]))
        naming[event["id"]] = moment(event["at"])
    visits, found = items(service, "/visits"), []
    for loop in np.arange(began, end, LOOP):
        for number, (first, last) in enumerate(PASSAGES):
            if start < loop + first and loop + last + 5 < end:
                for camera in cameras:
                    own = [
                        visit
                        for visit in visits
                        if visit["camera"] == camera
                        and moment(visit["started_at"]) < loop + last
                        and moment(visit["seen_at"]) > loop + first + 1
                    ]
                    found.append((number, own))
    lost, split = sum(not own for _, own in found), sum(len(own) > 1 for _, own in found)
    print(f"{len(found)} passages: {lost} lost, {split} split into several visits")
    members = [(str(n), {v["identity"] for v in own}) for n, own in found if n < MEMBERS]
    wrong = sum(v["identity"] not in (None, str(n)) for n, own in found for v in own)
    print(f"{sum(n in names for n, names in members)} of {len(members)} members' were named.")
    print(f"{wrong} visits were given a wrong name.")

    waits, delays = seconds_to_good_view(), defaultdict(list)
    print("Seconds from first sight to a usable view:", ", ".join(f"{w:.1f}" for w in waits))
    for number, visit in ((number, visit) for number, own in found for visit in own):
        answers = {"decision": first_answer.get(visit["track_id"])}
        answers["name"] = visit["identity"] and naming.get(visit["event_id"])
        for title, at in answers.items():
            if at:
                delays[title].append(at - moment(visit["started_at"]) - waits[number])
    for title, each in delays.items():
        middle, high, most = np.percentile(each, (50, 95, 100))
        print(
            f"From the first usable view to the {title}: median {middle:.2f} s, "
            f"95% within {high:.2f} s, all within {most:.2f} s"
        )


def seconds_to_good_view():
    """In each passage, until the whole person is in the picture."""
    framer = load_framer(IngestConfig(shared_data("models/pool.toml"), shared_data("models")))
    tracker, clip = Tracker(DetectorEyes(framer)), Clip(shared_data(ROOM).read_bytes(), Limits())
    tracks = [track for frame in clip.frames() for track in tracker.step(frame)]
    assert len(tracks) == len(PASSAGES)
    return [track.first_good_view - track.started for track in tracks]


if __name__ == "__main__":
    cli()
