"""One vocabulary, so that no page needs a glossary."""

import re
from typing import get_args

from playwright.sync_api import expect

from dprime_client.contract.advice import AdviceCode
from tests.service.site import Site, ok

API_WORDS = re.compile(
    r"\b(identit(y|ies)|exemplar|galler(y|ies)|admi(t|ss)|non-member|epoch|FPIR|floor|curve"
    r"|accept|reject|embedding|(GET|POST|DELETE) /)\w*",
    re.IGNORECASE,
)


def test_no_page_speaks_the_language_of_the_api(full_site, crowd, visit):
    site = full_site
    for track, person in enumerate((1, 2, 100)):
        site.identify(crowd.sample(person), camera="door", track_id=str(track))
    for person in (3, 4):
        site.identify(crowd.doubtful(site, person), camera="yard", track_id=str(person))
    ruling = site.post(f"/reviews/{site.get('/reviews')['items'][0]['id']}", verdict="deny")
    ok(site.client.delete(f"/verdicts/{ruling['id']}"))
    site.post("/calibration", samples=[crowd.sample(n) for n in (1, *range(100, 110))])
    ok(
        site.client.patch(
            "/identities/id-5", json={"identity": "badge-500", "name": "Night porter"}
        )
    )
    site.post("/identities/id-6/merge", other_id="id-7")
    site.get("/identities/id-6/export")
    ok(site.client.delete("/admissions", params={"identity_id": "id-2"}))
    ok(site.client.delete("/identities/id-8"))
    site.new_key("camera")

    visitor = visit(site)
    links = visitor.page.get_by_role("navigation").get_by_role("link").all()
    found = {}
    for path in [*(link.get_attribute("href")[2:] for link in links), "people/id-1"]:
        visitor.go(path)
        expect(visitor.main.get_by_role("heading", level=1)).to_be_focused()
        text = visitor.main.text_content()
        assert "could not be loaded" not in text, path
        found[path] = [match[0] for match in API_WORDS.finditer(visitor.main.inner_text())]
    assert {path: words for path, words in found.items() if words} == {}


def test_every_code_is_put_in_the_one_vocabulary(site, visit):
    words, advice = visit(site, key=None).page.evaluate(
        """async () => {
          const words = await import("./console/lib/words.js");
          const { ADVICE, adviceNotice } = await import("./console/parts/advice.js");
          const say = (code) => adviceNotice({ code, channel: "face", number: 4 }).textContent;
          return [
            Object.values(words).flatMap(Object.values),
            Object.fromEntries(Object.keys(ADVICE).map((code) => [code, say(code)])),
          ];
        }"""
    )
    assert set(advice) == set(get_args(AdviceCode))
    assert [text for text in [*words, *advice.values()] if API_WORDS.search(text)] == []


def test_a_warning_says_what_to_do_and_leads_there(tmp_path, crowd, visit):
    with crowd.enrol_in(Site(tmp_path, target_fpir=0.0001)) as site:
        state = site.get("/profiles")
        assert [each["detail"] for each in state["advice"]] == state["warnings"]
        visitor = visit(site)
        visitor.open("Recognition")
        visitor.sees("The target is only an estimate")
        assert not API_WORDS.search(visitor.main.inner_text())
        visitor.follow("add 30,000 photos of strangers")
        visitor.sees_heading("Calibration", level=1)


def test_tries_are_marked_as_tries(site, crowd, visit):
    site.identify(crowd.sample(1), camera="door")
    site.identify(crowd.sample(1), trial=True)
    visitor = visit(site)
    visitor.open("Events")
    expect(visitor.main.locator("tbody .badge")).to_have_text(["Try", *["Nobody is enrolled"] * 2])


def test_search_ignores_case_and_accents(site, crowd, visit):
    site.enrol("badge-1", crowd.sample(1), name="Vrátný Šéf")
    site.enrol("badge-2", crowd.sample(2), name="Night porter")
    visitor = visit(site)
    visitor.open("People")
    for typed, name in (("vratny sef", "Vrátný Šéf"), ("NÍGHT", "Night"), ("ŠÉF", "Vrátný Šéf")):
        visitor.field("Search by name or ID").fill(typed)
        visitor.sees("1 person")
        expect(visitor.main.get_by_role("listitem")).to_contain_text([name])
