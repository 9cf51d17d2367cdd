"""What the console keeps across Back and across a failure, and what it must not keep."""

from playwright.sync_api import expect

SEARCH = "Search by name or ID"


def test_back_returns_to_the_search_the_rows_and_the_place(full_site, visit):
    visitor = visit(full_site)
    page, people = visitor.page, visitor.main.get_by_role("listitem")
    visitor.open("People")
    visitor.field(SEARCH).fill("badge")
    visitor.press("Show more")
    expect(people).to_have_count(48)
    visitor.open("People")
    people.last.click()
    visitor.sees_heading("Details")
    page.go_back()
    expect(visitor.field(SEARCH)).to_have_value("badge")
    expect(people).to_have_count(48)
    expect(people.last).to_be_in_viewport()
    saved = "[location.href, document.title, history.state, sessionStorage, localStorage]"
    assert "badge" not in page.evaluate(f"JSON.stringify({saved})")

    visitor.open("Keys")
    visitor.open("People")
    expect(visitor.field(SEARCH)).to_have_value("")


def test_back_returns_to_the_filters_until_signing_out(full_site, crowd, visit):
    full_site.identify(crowd.sample(1), camera="yard")
    full_site.identify(crowd.sample(2), camera="door")
    visitor = visit(full_site)
    visitor.open("Events")
    filters = {"Camera": "yard", "From": "2024-03-05", "From: time of day": "09:00"}
    for label, value in filters.items():
        visitor.field(label).fill(value)
    visitor.field("Show").select_option("identify")
    visitor.follow("badge-1")
    visitor.sees_heading("Details")
    visitor.page.go_back()
    for label, value in (filters | {"Show": "identify"}).items():
        expect(visitor.field(label)).to_have_value(value)
    visitor.sees("1 event,")

    visitor.page.get_by_role("button", name="Sign out").click()
    visitor.sign_in(visitor.key)
    visitor.sees("2 events,")
    expect(visitor.field("Camera")).to_have_value("")


def test_only_the_service_can_refuse_a_key(site, visit):
    visitor = visit(site, refusals=[401, 502])
    visitor.open("People")
    for status in (502, 401):
        with visitor.failing("/me$", status):
            visitor.page.reload()
            visitor.sees("The service did not answer")
        visitor.press("Try again")
        visitor.sees_heading("Nobody is enrolled yet")

        with visitor.failing(r"/identities\?", status):
            visitor.field(SEARCH).fill("porter")
            visitor.sees("The service did not answer")
        visitor.press("Try again")
        visitor.sees_heading("Nobody matches")
