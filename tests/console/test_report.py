"""The site report, on the first page and on its own."""

from playwright.sync_api import expect

from tests.console.visitor import MARKUP
from tests.service.crowd import ENROLLED
from tests.service.test_report import send


def test_the_first_page_tells_of_misses_and_leads_to_the_remedy(full_site, crowd, visit):
    full_site.enrol("porter", crowd.sample(300), name=MARKUP)
    people = [*range(ENROLLED), 200, 200, 200] * 4
    send(full_site, [crowd.sample(person) for person in people], camera=MARKUP)
    visitor = visit(full_site)
    visitor.sees("of enrolled people's visits are missed")
    visitor.follow("See the report")
    seldom = visitor.main.get_by_role("region", name="People who are seldom recognised")
    expect(seldom.locator("tbody tr")).to_contain_text([f"{MARKUP} (porter)"])
    expect(visitor.main.get_by_role("region", name="Cameras")).to_contain_text(f"{MARKUP}252")
    visitor.follow("Start with")
    visitor.sees_heading(MARKUP, level=1)


def test_a_quiet_site_gets_no_figure(full_site, crowd, visit):
    full_site.identify(crowd.sample(1))
    visitor = visit(full_site)
    visitor.open("Report")
    visitor.sees("Too little to estimate the misses")
    expect(visitor.main.locator(".figure")).to_have_count(0)
