"""Signing in, roles and keys."""

import pytest
from playwright.sync_api import expect

from tests.console.visitor import MARKUP, PHONE
from tests.servers import ADMIN_KEY
from tests.service.site import ok

OPERATORS = [
    *["Today", "Cameras", "Report", "Review", "People", "Enrol", "Import", "Try a photo"],
    *["Learnt", "Events", "Recognition", "Calibration"],
]
MENUS = {
    "camera": ["Try a photo"],
    "monitor": ["Health"],
    "operator": OPERATORS,
    "admin": [*OPERATORS, "Keys", "Backup", "Health"],
}


@pytest.mark.parametrize("role", MENUS)
def test_each_role_is_offered_only_pages_that_work_for_it(site, visit, role):
    visitor = visit(site, key=site.new_key(role)["key"])
    expect(visitor.page.get_by_role("navigation").get_by_role("link")).to_have_text(MENUS[role])
    for title in MENUS[role]:
        visitor.open(title)
    if "Health" in MENUS[role]:
        visitor.sees("The service is ready")
        expect(visitor.main.locator(".figure strong")).to_have_text(["0"] * 4)
    if role != "admin":
        visitor.go("keys")
        visitor.sees_heading("This key cannot open this page")


@pytest.mark.parametrize("screen", [PHONE, {"viewport": {"width": 1024, "height": 768}}])
def test_the_longest_menu_fits_the_screen(site, visit, screen):
    visitor = visit(site, **screen)
    visitor.sees_heading("Today", level=1)
    if screen is PHONE:
        visitor.page.get_by_role("button", name="Menu").click()
    expect(visitor.field("Theme")).to_be_in_viewport(ratio=1)
    expect(visitor.page.get_by_role("link", name="Today")).to_be_in_viewport(ratio=1)


def test_a_listener_is_told_that_the_console_has_nothing_for_it(site, visit):
    visitor = visit(site, key=site.new_key("listener")["key"])
    visitor.sees_heading("This key is not for the console")


def test_a_key_lasts_as_long_as_the_tab_or_until_signing_out(site, visit):
    visitor = visit(site, key=None, refusals=[401])
    for wrong in ("a guess", "ключ"):
        visitor.sign_in(wrong)
        expect(visitor.main.get_by_role("alert")).to_contain_text("unknown or was revoked")
    visitor.sign_in(f" {ADMIN_KEY} ")
    visitor.open("People")
    visitor.page.reload()
    visitor.sees_heading("Nobody is enrolled yet")
    assert visitor.page.context.storage_state() == {"cookies": [], "origins": []}

    visitor.page.get_by_role("button", name="Sign out").click()
    visitor.page.reload()
    visitor.sees_heading("Sign in")
    assert visitor.page.evaluate("sessionStorage.length") == 0


def test_a_new_key_is_shown_once_and_revoking_it_signs_its_holder_out(site, visit):
    admin = visit(site)
    admin.open("Keys")
    admin.press("Create a key")
    admin.field("Name").fill(MARKUP)
    admin.dialog.get_by_role("radio", name="operator").check()
    admin.answer("Create")
    secret = admin.field("Key").input_value()
    for _ in range(3):
        admin.page.keyboard.press("Escape")
    admin.answer("I have saved it")
    admin.sees(MARKUP)
    assert secret not in admin.page.content()
    with site.client_for(secret) as client:
        assert ok(client.get("/me"))["role"] == "operator"

    holder = visit(site, key=secret, refusals=[401])
    holder.sees_heading("Today", level=1)
    admin.press(f"Revoke {MARKUP}")
    admin.answer("Revoke")
    admin.sees_heading("No keys yet")
    holder.go("people")
    holder.sees_heading("Sign in")
    holder.sees("unknown or was revoked")


def test_a_camera_is_offered_a_device_key_whose_events_outlast_it(site, visit):
    key = site.post("/keys", name="night desk", role="admin")
    admin = visit(site, key=key["key"])
    admin.open("Keys")
    admin.press("Create a key")
    admin.field("Name").fill("front door")
    admin.field("Only for this camera").fill("porch")
    admin.answer("Create")
    with site.client_for(admin.field("Key").input_value()) as client:
        me = ok(client.get("/me"))
    assert (me["role"], me["camera"]) == ("device", "porch")
    admin.answer("I have saved it")
    admin.sees("porch")

    ok(site.client.delete(f"/keys/{key['id']}"))
    operator = visit(site, key=site.new_key("operator")["key"])
    operator.open("Events")
    row = operator.page.get_by_role("row").filter(has_text="front door")
    assert "night desk" in row.inner_text()
