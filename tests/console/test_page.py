"""The files as they are served, and what holds for every page."""

import re
from typing import get_args

import pytest
from playwright.sync_api import Error, expect

from app.console.page import STATIC
from app.gallery.types import AdmissionRule, Reason, Source
from dprime_client.contract.enrolment import CautionCode
from dprime_client.contract.events import EventKind
from dprime_client.contract.keys import Role
from dprime_client.contract.sightings import Verdict
from models.person import Missing
from tests.console.visitor import PHONE
from tests.servers import ROOT
from tests.service.site import refused
from tests.service.watching import report


def test_the_files_need_no_key_and_nothing_else_is_served(site):
    with site.client_for(None) as client:
        assert "default-src 'none'" in client.get("/").headers["content-security-policy"]
        assert client.get("/console/main.js").headers["content-type"].startswith("text/javascript")
        refused(client.get("/console/page.py"), 404)
        refused(client.post("/"), 405)
        assert not [p for p in client.get("/openapi.json").json()["paths"] if "console" in p]


def test_the_browser_refuses_to_make_markup_from_a_string(site, visit):
    visitor = visit(site, key=None)
    visitor.sees_heading("Sign in")
    bystander = visitor.page.context.new_page()  # whose console may complain
    bystander.goto(site.url)
    with pytest.raises(Error, match="TrustedHTML"):
        bystander.evaluate("document.body.innerHTML = '<b>text</b>'")


def codes(pattern, *sources):
    texts = [path.read_text() for source in sources for path in ROOT.glob(source)]
    found = {code for text in texts for code in re.findall(pattern, text)}
    assert found, f"{pattern} no longer finds the codes"
    return found


def test_every_code_has_plain_words(site, visit):
    expected = {
        "REASONS": get_args(Reason),
        "REASON_DETAILS": get_args(Reason),
        "NOTES": codes(r'(?:return |note=)"(\w+)"', "app/gallery/rules.py", "app/gallery/decide.py")
        | codes(r'note="(\w+)"', "app/service/*.py"),
        "ADMISSIONS": codes(
            r'(?:Admission\(\w+, |_outcome\(|Declined\()"(\w+)"',
            "app/gallery/*.py",
            "app/service/*.py",
            "app/store/admissions.py",
        ),
        "PROBLEMS": get_args(Missing),
        "CAUTIONS": get_args(CautionCode),
        "LEARNING_RULES": get_args(AdmissionRule),
        "SOURCES": get_args(Source),
        "VERDICTS": get_args(Verdict),
        "EVENT_KINDS": get_args(EventKind),
        "ROLES": get_args(Role),
    }
    words = visit(site, key=None).page.evaluate(
        "async () => ({...await import('./console/lib/words.js')})"
    )
    unexplained = {name: set(wanted) - set(words[name]) for name, wanted in expected.items()}
    assert {name: codes for name, codes in unexplained.items() if codes} == {}


def test_no_file_names_another_site():
    for path in STATIC.rglob("*.[hjc]*"):
        addresses = re.findall(r"https?://[^\"'\s]+", path.read_text(encoding="utf-8"))
        assert set(addresses) <= {"http://www.w3.org/2000/svg"}, path


@pytest.mark.parametrize("screen", [PHONE, {"viewport": {"width": 1024, "height": 768}}])
def test_every_page_fits_the_screen_even_with_the_longest_name(full_site, crowd, visit, screen):
    longest = "W" * 200
    full_site.client.patch("/identities/id-1", json={"name": longest, "consent": longest})
    full_site.post("/keys", name=longest, role="camera")
    full_site.identify(crowd.sample(1), camera=longest, track_id=1)
    report(full_site, name=longest)
    full_site.identify(crowd.doubtful(full_site, 1), camera=longest)
    visitor = visit(full_site, **screen)

    def check(title):
        expect(visitor.main.get_by_role("heading", level=1)).to_be_focused()
        width = visitor.page.evaluate("document.documentElement.scrollWidth")
        assert width <= screen["viewport"]["width"], title

    links = visitor.page.get_by_role("navigation", include_hidden=True).locator("a")
    titles = links.evaluate_all("all => all.map((link) => link.childNodes[1].data)")
    assert {"Today", "Report", "Backup"} < set(titles)
    for title in titles:
        visitor.open(title)
        check(title)
    visitor.go("people/id-1")
    visitor.sees_heading("Details")
    check("a person's page")


def test_the_theme_follows_the_system_until_one_is_chosen(site, visit):
    visitor = visit(site, color_scheme="dark")

    def brightness():
        colour = visitor.page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0])

    assert brightness() < 50
    visitor.field("Theme").select_option("light")
    visitor.page.reload()
    visitor.sees_heading("Today")
    assert brightness() > 200
