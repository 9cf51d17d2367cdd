import csv
import io

from playwright.sync_api import expect

from tests.console.visitor import MARKUP
from tests.servers import Dprime, write_pool
from tests.service.site import CHANNELS, ok


def rows(visitor):
    return visitor.main.locator("tbody tr")


def test_sightings_arrive_live_and_hostile_names_stay_text(site, crowd, visit):
    site.enrol("=1+1", crowd.sample(1), name=MARKUP)
    visitor = visit(site)
    visitor.open("Events")
    expect(visitor.main.get_by_text("Live", exact=True)).to_be_visible()
    site.identify(crowd.sample(1, noise=0.1), camera=MARKUP)
    site.identify(crowd.sample(2), camera="yard")
    expect(rows(visitor)).to_contain_text(["Not recognised", f"{MARKUP} (=1+1)", "Enrolment"])

    visitor.field("Show").select_option(label="Sightings, recognised")
    expect(rows(visitor)).to_have_count(1)
    (event,) = csv.DictReader(io.StringIO(visitor.download("Download as CSV")))
    assert (event["identity"], event["name"]) == ("'=1+1", MARKUP)


def test_a_page_left_open_keeps_only_the_newest_rows(site, crowd, visit):
    visitor = visit(site)
    visitor.open("Events")
    visitor.sees_heading("No events")
    site.post("/identify/batch", queries=[crowd.sample(1)] * 230)
    visitor.sees("230 events")
    expect(rows(visitor)).to_have_count(200)
    visitor.press("Show more")
    expect(rows(visitor)).to_have_count(230)


def test_the_stream_resumes_after_a_restart_and_misses_nothing(tmp_path, crowd, visit):
    with Dprime(tmp_path, write_pool(tmp_path, **CHANNELS)) as server:
        visitor = visit(server, refusals=["net::ERR_"])
        visitor.open("Events")
        ok(server.client.post("/identify", json=crowd.sample(1) | {"camera": "before"}))
        visitor.sees("before")
        server.kill()
        visitor.sees("Reconnecting")
        server.start()
        ok(server.client.post("/identify", json=crowd.sample(1) | {"camera": "after"}))
        expect(rows(visitor)).to_contain_text(["after", "before"])
        expect(rows(visitor)).to_have_count(2)

        server.kill()
        visitor.go("people")
        visitor.sees("The service did not answer")
