"""What every output promises, seen through a webhook."""

import base64
import gc
import json
import socket
import threading
import time

import pytest

from tests.outputs.door import identified, told
from tests.outputs.servers import SECRET, Hook, certificate
from tests.servers import eventually, free_port

LOCK = "webhooks.lock"


def test_a_hook_gets_the_streams_messages_signed_and_in_order(door, hook, database_url):
    site = door(database_url, lock=hook)
    member, stranger = site.arrive(0), site.arrive(7)
    site.leave(stranger)
    site.leave(member)
    site.deny(member)
    assert told(hook, 4) == [
        ("visit.identified", member["id"]),
        ("visit.ended", stranger["id"]),
        ("visit.ended", member["id"]),
        ("visit.corrected", member["id"]),
    ]
    with site.client.stream("GET", "/visits/stream?after=0") as stream:
        first = next(line for line in stream.iter_lines() if line.startswith("data:"))
    request = hook.requests[0]
    assert request.message == json.loads(first.removeprefix("data:"))
    assert request.headers["webhook-id"] == request.message["id"]
    assert request.headers["content-type"] == "application/json"
    site.wait_for(LOCK, state="ok", sent=4, waiting=0, expired=0, problem=None)
    assert 'dprime_output_sent_total{output="webhooks.lock"} 4' in site.client.get("/metrics").text


@pytest.mark.parametrize("status", [307, 400, 500])
def test_a_refused_message_is_sent_again_and_no_redirect_is_followed(door, hook, status):
    hook.answer = lambda: status
    site = door(lock=hook)
    visits = site.arrive(0), site.arrive(1)
    assert f"status {status}" in site.wait_for(LOCK, state="failing", waiting=2)["problem"]
    eventually(lambda: len(hook.requests) > 1)
    hook.answer = lambda: 204
    assert told(hook, 2) == identified(*visits)
    assert {each.path for each in hook.requests} == {"/hook"}
    assert len({each.headers["webhook-id"] for each in hook.requests}) == 2
    site.wait_for(LOCK, state="ok", problem=None)


def test_a_hook_that_hangs_holds_up_no_decision_and_no_other_output(door, hook):
    freed = threading.Event()
    with Hook() as stuck:
        stuck.answer = lambda: freed.wait() and 204
        site = door(lock={"url": stuck.url, "timeout": 60}, chime=hook)
        visits = [site.arrive(n) for n in range(3)]
        assert told(hook, 3) == identified(*visits)
        assert len(eventually(lambda: stuck.requests)) == 1
        freed.set()
        assert told(stuck, 3) == identified(*visits)


def test_a_try_ends_at_its_timeout(door, hook):
    hook.answer = lambda: time.sleep(1) or 204
    site = door(lock={"url": hook.url, "timeout": 0.2})
    site.arrive(0)
    site.wait_for(LOCK, problem="The hook did not answer within 0.2 s.")
    eventually(lambda: len(hook.requests) > 1)


def test_a_message_past_its_age_is_dropped_and_counted(door, hook, caplog):
    hook.stop()
    site = door(lock={"url": f"{hook.url}?token=hunter2", "max_age": 2})
    site.arrive(0)
    assert "Connection refused" in site.wait_for(LOCK, expired=1)["problem"]
    hook.start()
    fresh = site.arrive(1)
    assert told(hook, 1) == identified(fresh)
    assert "drops messages" in caplog.text and "fails." in caplog.text
    shown = caplog.text + site.client.get("/outputs").text
    assert not any(word in shown for word in ("hunter2", SECRET, "badge", "Porter"))


def test_a_look_that_arrives_late_opens_no_door(door, hook):
    site = door(lock=hook)
    site.leave(late := site.arrive(0, captured_at=time.time() - 3600))
    assert told(hook, 1) == [("visit.ended", late["id"])]
    site.wait_for(LOCK, expired=1)


def test_nothing_is_sent_about_someone_who_was_erased_meanwhile(door, hook):
    hook.stop()
    site = door(lock=hook)
    erased, kept = site.arrive(0), site.arrive(1)
    site.leave(erased)
    site.wait_for(LOCK, state="failing")
    site.erase(erased)
    site.client.patch(f"/identities/{kept['identity_id']}", json={"name": "Day porter"})
    hook.start()
    assert told(hook, 1) == identified(kept)
    assert hook.messages[0]["data"]["name"] == "Day porter"


@pytest.fixture
def no_collector():
    """It would close, now and then, a socket that the service had only forgotten."""
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize("cause", ["erasure", "timeout", "max_age"])
def test_a_try_that_is_called_off_while_connecting_hangs_up(door, no_collector, cause):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"https://127.0.0.1:{listener.getsockname()[1]}"
        limits = {} if cause == "erasure" else {cause: 2}
        site = door(lock={"url": url, "timeout": 60, "max_age": 600} | limits)
        visit = site.arrive(0)
        listener.settimeout(30)
        with listener.accept()[0] as connection:
            connection.settimeout(30)
            assert connection.recv(65_536)  # The handshake begins, and gets no answer.
            if cause == "erasure":
                site.erase(visit)
            assert connection.recv(65_536) == b""


def test_the_cooldown_is_per_person_and_camera_and_outlasts_a_restart(door, hook, database_url):
    outputs = {"lock": {"url": hook.url, "cooldown": 600}}
    with door(database_url, held=True, **outputs) as site:
        first, again = site.arrive(0), site.arrive(0)
        others = site.arrive(1), site.arrive(0, "yard")
        site.leave(again)
        assert told(hook, 4) == [*identified(first, *others), ("visit.ended", again["id"])]
    site = door(database_url, **outputs)
    site.arrive(0)
    last = site.arrive(2)
    assert told(hook, 5)[4:] == identified(last)
    site.erase(first)


def test_the_cooldown_ends(door, hook):
    site = door(lock={"url": hook.url, "cooldown": 0.2})
    first = site.arrive(0)
    time.sleep(0.3)
    second = site.arrive(0)
    assert told(hook, 2) == identified(first, second)


def test_filters_choose_cameras_people_and_types(door, hook):
    wanted = {"cameras": ["door"], "identities": ["badge-1"], "cooldown": 0}
    site = door(lock={"url": hook.url, "types": ["visit.identified", "visit.corrected"], **wanted})
    for person, camera in ((0, "door"), (1, "yard"), (7, "door")):
        site.leave(site.arrive(person, camera))
    site.leave(visit := site.arrive(1))
    site.deny(visit)
    assert told(hook, 2) == [*identified(visit), ("visit.corrected", visit["id"])]


def test_a_new_output_starts_now_and_a_known_one_goes_on_where_it_stopped(door, hook):
    with door(held=True) as site:
        site.arrive(0)
    with door(held=True, lock=hook) as site:
        last_before_the_stop = site.arrive(1)
    assert told(hook, 1) == identified(last_before_the_stop)
    with door(held=True) as site:
        meanwhile = site.arrive(2)
        site.wait_for(LOCK, state="stopped", waiting=1)
        assert "dprime_output_up{" not in site.client.get("/metrics").text
    door(lock=hook)
    assert told(hook, 2) == identified(last_before_the_stop, meanwhile)


def test_tls_is_verified_and_a_login_is_sent(door, tmp_path, monkeypatch):
    monkeypatch.setenv("HOOK_PASSWORD", "p/ä#ss")
    monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{free_port()}")
    with Hook(certificate(tmp_path / "hook.pem")) as hook:
        url = hook.url.replace("//", "//site:${HOOK_PASSWORD}@")
        site = door(lock={"url": url, "ca_file": "hook.pem"}, wary={"url": url})
        site.arrive(0)
        assert "not trusted" in site.wait_for("webhooks.wary", state="failing")["problem"]
        told(hook, 1)
    (request,) = hook.requests
    assert base64.b64decode(request.headers["authorization"][6:]).decode() == "site:p/ä#ss"
