"""When a watcher asks the service, what it sends, and what it does when no answer comes."""

import threading
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from models.errors import Unavailable
from models.sample import Box, Sample
from tests.servers import eventually
from tests.workers.builders import figure, photo
from tests.workers.conftest import whole_person as whole_person
from workers.cameras import courier as couriers
from workers.cameras.courier import Courier
from workers.cameras.turns import Turns
from workers.cameras.visit import OpenVisit
from workers.video.linking import Spot
from workers.video.track import Track, View

DOLL = np.asarray(figure(1, (200, 30, 30)))
SPOT = Spot(Box(0, 0, 160, 720), 0.9, True, np.zeros(1))


def walked_in(view=None):
    track = Track(SPOT, 0)
    track.add(view or View(DOLL, SPOT.box, None, has_body=True), SPOT, 0)
    return track, OpenVisit("door", track)


def linger(track, visit, times, face=None):
    """The times at which there is a look."""
    looks = []
    for time in times:
        track.add(View(DOLL, SPOT.box, face, has_body=True), SPOT, time)
        looks += [time] if visit.next_look(track, time) else []
    return looks


def test_lingering_earns_no_more_looks_but_showing_a_face_does(whole_person):
    track, visit = walked_in()
    looks = linger(track, visit, np.arange(0.2, 300, 0.2))
    assert looks[0] < 1 and looks[-1] < 10 and len(looks) <= 4
    face = whole_person.framer.face_of(DOLL, SPOT.box)
    looks = linger(track, visit, np.arange(300, 600, 0.2), face)
    assert looks[0] == 300 and len(looks) <= 3


def test_the_first_look_waits_a_little_for_the_whole_person():
    def first_look(whole_from):
        track = Track(SPOT, 0)
        visit = OpenVisit("door", track)
        for time in np.arange(25) / 5:
            spot = replace(SPOT, whole=time >= whole_from)
            track.add(View(DOLL, SPOT.box, None, has_body=True), spot, time)
            if visit.next_look(track, time):
                return time
        return None

    assert [first_look(whole_from) for whole_from in (0, 1, 99)] == [0.2, 1.2, 2]


def test_someone_who_is_named_is_not_asked_about_again():
    track, visit = walked_in()
    visit.answer = SimpleNamespace(decision="accept")
    assert linger(track, visit, np.arange(0.2, 10, 0.2)) == []


def test_the_service_reads_a_look_as_the_tracker_saw_it(whole_person):
    def channels(view):
        track, visit = walked_in(view)
        sample = Sample(tuple(visit.last_look(track).frames()), framing="crop")
        return set(whole_person.embed(sample)[0].vectors)

    portrait = np.asarray(photo(zoom=2))
    face = whole_person.framer.find(portrait, "crop")[0].faces[0]
    assert channels(View(portrait, face.box, face, has_body=False)) == {"face"}
    assert channels(View(DOLL, Box(0, 300, 160, 150), None, has_body=True)) == {"body"}


class Service:
    def __init__(self):
        self.is_up, self.tries, self.looks = False, 0, []

    def identify(self, visit, look):
        self.tries += 1
        if not self.is_up:
            raise Unavailable("unreachable", "No answer.")
        self.looks.append((visit, look.is_last))


@contextmanager
def delivering(courier):
    stop = threading.Event()
    threading.Thread(target=courier.run, args=(stop,), daemon=True).start()
    yield
    stop.set()


def test_a_visit_waits_for_the_service_and_ends_only_after_its_last_look(monkeypatch):
    monkeypatch.setattr(couriers, "RETRY", 0.01)
    service, (track, visit) = Service(), walked_in()
    courier = Courier(service, lambda *_: None)
    with delivering(courier):
        courier.send(visit, visit.next_look(track, 1))
        courier.send(visit, visit.last_look(track))
        eventually(lambda: service.tries > 3)
        assert [each.ended for each in courier.tracks("door")] == [False]
        service.is_up = True
        eventually(lambda: courier.is_idle)
    assert service.looks == [(visit, True)]
    tracks = courier.tracks("door")
    assert [each.ended for each in tracks] == [True]
    courier.reported([SimpleNamespace(tracks=tracks)])
    assert courier.tracks("door") == []


def test_a_long_outage_costs_the_oldest_visits_and_not_all_the_memory(monkeypatch, caplog):
    monkeypatch.setattr(couriers, "MOST_ENDED", 3)
    courier, visits = Courier(Service(), lambda *_: None), [walked_in() for _ in range(5)]
    for track, visit in visits:
        courier.send(visit, visit.last_look(track))
    assert [each.track_id for each in courier.tracks("door")] == [v.track_id for _, v in visits[2:]]
    assert caplog.text.count("is lost") == 2


def test_a_busy_camera_cannot_take_anothers_turn():
    turns, served = Turns(), []
    for who in "aaabac":
        turns.ask(who)
    for _ in range(4):
        served.append(who := turns.begin())
        turns.ask("a")
        turns.end(who)
    assert served == list("abca")
    assert turns.begin() == "a"
    turns.ask("a")
    turns.ask("b")
    assert turns.begin() == "b", "no camera has two turns at once"
