"""The review queue, and taking back what the service learnt."""

from playwright.sync_api import expect


def sources(site, person):
    return [exemplar["source"] for exemplar in site.get(f"/identities/id-{person}")["exemplars"]]


def queue(site, crowd, *people):
    """So that the first person is the newest, and shows first."""
    for person in reversed(people):
        assert site.identify(crowd.doubtful(site, person))["admission"]["review_id"]


def ready_to_rule(visitor):
    expect(visitor.main.get_by_role("button", name="Yes, it is them")).to_be_enabled()


def verdicts(site):
    """The last first."""
    return [(e["reason"], e["identity"]) for e in site.get("/events", kind="review")["items"]]


def test_the_queue_is_worked_by_keyboard_alone(full_site, crowd, visit):
    queue(full_site, crowd, 1, 2, 3)
    visitor = visit(full_site)
    keyboard = visitor.page.keyboard
    expect(visitor.page.get_by_role("link", name="Review 3 waiting")).to_be_visible()
    visitor.open("Review")
    keyboard.press("ArrowRight")
    visitor.sees_heading("Is this badge-2?")
    ready_to_rule(visitor)
    keyboard.press("n")
    visitor.sees_heading("Is this badge-3?")

    ready_to_rule(visitor)
    keyboard.press("a")
    keyboard.type("yn")
    expect(visitor.dialog).to_contain_text("Nobody else matches")
    keyboard.press("ControlOrMeta+a")
    keyboard.type("badge-44")
    expect(visitor.dialog.get_by_role("radio")).to_have_count(1)
    keyboard.press("ArrowDown")
    keyboard.press("Enter")
    visitor.sees_heading("Is this badge-1?")
    expect(visitor.page.get_by_role("link", name="Review 1 waiting")).to_be_visible()
    ready_to_rule(visitor)
    keyboard.press("Y")
    visitor.sees_heading("Nothing to review")

    given = [("confirm", "badge-1"), ("reassign", "badge-44"), ("deny", "badge-2")]
    assert verdicts(full_site) == given


def test_verdicts_are_undone_from_the_last_and_their_sightings_come_back(full_site, crowd, visit):
    queue(full_site, crowd, 1, 2)
    visitor = visit(full_site)
    visitor.open("Review")
    visitor.press("Yes, it is them")
    visitor.sees("Confirmed as badge-1.")
    visitor.press("No, it is not")
    visitor.sees_heading("Nothing to review")
    queue(full_site, crowd, 3)

    visitor.stop_clock()
    visitor.page.keyboard.press("u")
    visitor.sees_heading("Is this badge-2?")
    visitor.page.keyboard.press("u")
    visitor.page.clock.resume()
    visitor.follow("badge-2")
    visitor.sees_heading("Details")
    visitor.page.go_back()
    visitor.sees_heading("Is this badge-2?")
    assert "confirmed" in sources(full_site, 1)

    visitor.press("Undo")
    visitor.sees_heading("Is this badge-1?")
    expect(visitor.main.get_by_role("button", name="Undo")).to_have_count(0)
    assert "confirmed" not in sources(full_site, 1)
    assert full_site.get("/reviews")["total"] == 3


def test_a_decided_sighting_leaves_the_desk_even_if_the_next_fails(full_site, crowd, visit):
    queue(full_site, crowd, 1, 2)
    visitor = visit(full_site, refusals=[502])
    visitor.open("Review")
    with visitor.failing(r"/reviews\?"):
        visitor.press("Yes, it is them")
        visitor.sees_heading("The sighting could not be loaded")
    visitor.press("Try again")
    visitor.sees_heading("Is this badge-2?")


def test_wrong_person_is_undone_from_its_message(full_site, crowd, visit):
    full_site.identify(crowd.sample(1))
    visitor = visit(full_site)
    visitor.open("Learnt")
    visitor.press("Wrong person")
    visitor.answer("Wrong person")
    visitor.toast.get_by_role("button", name="Undo").click()
    expect(visitor.toast).to_contain_text("The verdict was undone")
    visitor.sees("1 sample,")
    assert "admitted" in sources(full_site, 1)
    assert full_site.get("/identities/id-1/export")["denials"] == []


def test_a_held_key_rules_on_one_sighting_only(full_site, crowd, visit):
    queue(full_site, crowd, 1, 2, 3)
    visitor = visit(full_site)
    visitor.open("Review")
    ready_to_rule(visitor)
    visitor.page.keyboard.down("y")
    visitor.sees_heading("Is this badge-2?")
    ready_to_rule(visitor)
    visitor.page.keyboard.down("y")
    visitor.page.keyboard.press("ArrowRight")
    visitor.sees("Sighting 2 of 2")
    assert full_site.get("/reviews")["total"] == 2


def test_a_sighting_that_a_colleague_has_decided_is_passed_over(full_site, crowd, visit):
    queue(full_site, crowd, 1, 2)
    visitor = visit(full_site, refusals=[404])
    visitor.open("Review")
    full_site.post(f"/reviews/{full_site.get('/reviews')['items'][0]['id']}", verdict="deny")
    visitor.press("Yes, it is them")
    expect(visitor.toast).to_contain_text("someone else has decided it")
    visitor.sees_heading("Is this badge-2?")
    assert "confirmed" not in sources(full_site, 1) + sources(full_site, 2)


def test_admissions_are_undone_singly_by_person_and_all_at_once(full_site, crowd, visit):
    for person in (1, 2, 2, 3, 4):
        assert full_site.identify(crowd.sample(person))["admission"]["admitted"]
    visitor = visit(full_site)
    visitor.open("Learnt")
    tile = visitor.main.get_by_role("listitem").filter(has_text="badge-1")
    tile.get_by_role("button", name="Wrong person").click()
    visitor.answer("Wrong person")
    visitor.sees("4 samples, last learnt first")
    assert len(full_site.get("/identities/id-1/export")["denials"]) == 1

    visitor.go("people/id-2")
    visitor.follow("Undo what was learnt")
    visitor.press("Undo all of these")
    expect(visitor.dialog).to_contain_text("Remove 2 learnt samples?")
    visitor.answer("Remove")
    visitor.sees_heading("Nothing learnt")
    assert "admitted" in sources(full_site, 3)

    visitor.open("Learnt")
    visitor.sees("2 samples, last learnt first")
    visitor.field("Until").fill("2001-01-01")
    visitor.sees_heading("Nothing learnt")
    visitor.field("Until").fill("")
    visitor.press("Undo all of these")
    visitor.answer("Remove")
    visitor.sees_heading("Nothing learnt")
    assert all(sources(full_site, person) == ["enrolled"] * 3 for person in (1, 2, 3, 4))


def test_a_member_among_the_strangers_is_listed_and_erased(full_site, crowd, visit):
    full_site.post("/calibration", samples=[crowd.sample(n) for n in (1, *range(100, 110))])
    visitor = visit(full_site)
    visitor.open("Calibration")
    visitor.sees_heading("Samples that match someone")
    visitor.main.get_by_role("row", name="badge-1").get_by_role("button", name="Erase").click()
    expect(visitor.toast).to_contain_text("The sample was erased")
    expect(visitor.main).not_to_contain_text("Samples that match someone")
    assert full_site.get("/calibration")["total"] == 10
