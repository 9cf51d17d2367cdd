"""Someone at the console, who finds things by their role and name as a screen reader would."""

import base64
import re
import socket
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.servers import ADMIN_KEY

PATIENCE = 60_000
"""In milliseconds."""

PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
MARKUP = '<img src=x onerror="console.error(1)">'

DROP = """(zone, files) => {
  const dataTransfer = new DataTransfer();
  for (const [name, text] of files) {
    dataTransfer.items.add(new File([Uint8Array.from(atob(text), (c) => c.charCodeAt(0))], name));
  }
  zone.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


class Held:
    """Requests on a slow network."""

    def __init__(self, page, method):
        self._page, self._method, self._is_open = page, method, False
        self.routes = []

    def take(self, route):
        if self._is_open or self._method not in (None, route.request.method):
            route.fallback()
        else:
            self.routes.append(route)

    def wait(self, count=1):
        """Until so many have been sent."""
        for _ in range(PATIENCE // 20):
            if len(self.routes) >= count:
                return
            self._page.wait_for_timeout(20)
        raise AssertionError(f"{len(self.routes)} requests were sent, not {count}")

    def release(self):
        self._is_open = True
        for route in self.routes:
            route.fallback()


class Visitor:
    def __init__(self, browser, url, key=ADMIN_KEY, refusals=(), **options):
        """Chromium itself logs each failed request. `refusals` are those that the test provokes."""
        self.url, self.key, self._refusals = url, key, refusals
        self.page = browser.new_context(**{"locale": "en-GB", **options}).new_page()
        self.page.set_default_timeout(PATIENCE)
        self.main, self.dialog = self.page.get_by_role("main"), self.page.get_by_role("dialog")
        self.toast = self.page.locator("#toasts")
        self._errors, self._requests = [], []
        self.page.on("console", self._note)
        self.page.on("pageerror", lambda error: self._errors.append(error.stack or error.message))
        self.page.on("request", lambda request: self._requests.append(request.url))
        self.page.goto(url)
        if key:
            self.sign_in(key)
            expect(self.page.get_by_role("navigation", include_hidden=True)).to_be_attached()

    def _note(self, message):
        if message.type in ("error", "warning"):
            self._errors.append(message.text)

    def leave(self):
        self.page.context.close()

    def _server_is_up(self):
        address = urlsplit(self.url)
        with socket.socket() as probe:
            return probe.connect_ex((address.hostname, address.port)) == 0

    def check_conduct(self):
        # Pages keep themselves up to date, also once a test has stopped their server.
        provoked = (*self._refusals, *([] if self._server_is_up() else ["net::ERR_"]))

        def is_provoked(error):
            return "Failed to load" in error and any(str(r) in error for r in provoked)

        errors = [error for error in self._errors if not is_provoked(error)]
        assert not errors, f"the browser's console says: {errors}"
        for url in self._requests:
            assert url.removeprefix("blob:").startswith(f"{self.url}/"), url
            assert (self.key or ADMIN_KEY) not in url, url

    def sign_in(self, key):
        self.field("Key").fill(key)
        self.press("Sign in")

    def open(self, title):
        """Choose a page from the menu."""
        menu = self.page.get_by_role("button", name="Menu")
        if menu.is_visible():
            menu.click()
        self.page.get_by_role("navigation").get_by_role("link", name=title).click()
        self.sees_heading(re.compile(f"^{title}"), level=1)

    def go(self, path):
        self.page.goto(f"{self.url}/#/{path}")

    def field(self, label):
        return self.page.get_by_label(re.compile(f"^{label}( \\(optional\\))?$"))

    def press(self, name):
        self.main.get_by_role("button", name=name, exact=True).click()

    def follow(self, name):
        self.main.get_by_role("link", name=name).click()

    def answer(self, name):
        self.dialog.get_by_role("button", name=name, exact=True).click()

    def double_click(self, locator):
        """Two separate clicks at one spot, so the second lands on whatever is there by then."""
        locator.click(trial=True)
        box = locator.bounding_box()
        self.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        for count in (1, 2):
            self.page.mouse.down(click_count=count)
            self.page.mouse.up(click_count=count)

    def stop_clock(self):
        """So that the next presses are quick however busy the machine is. See `page.clock`."""
        self.page.clock.install()
        self.page.clock.pause_at(self.page.evaluate("Date.now()") / 1000 + 60)

    @contextmanager
    def slow(self, pattern, method=None):
        """Holds back the requests whose address has this pattern, until the block ends."""
        held = Held(self.page, method)
        self.page.route(re.compile(pattern), held.take)
        yield held
        held.release()

    @contextmanager
    def failing(self, pattern, status=502):
        """Answers these requests as a proxy would. List the status among the `refusals`."""
        address = re.compile(pattern)
        self.page.route(address, lambda route: route.fulfill(status=status, body="<h1>Proxy</h1>"))
        yield
        self.page.unroute(address)

    def drop(self, *files):
        """Each file is a path, or a name and its bytes."""
        named = [(f.name, f.read_bytes()) if isinstance(f, Path) else f for f in files]
        encoded = [[name, base64.b64encode(content).decode()] for name, content in named]
        self.main.locator(".dropzone").evaluate(DROP, encoded)

    def drag_from_disk(self, path):
        """Through the browser's own input, since a script cannot put a folder in a drop."""
        zone = self.main.locator(".dropzone").bounding_box()
        place = {"x": zone["x"] + 20, "y": zone["y"] + 20}
        data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
        devtools = self.page.context.new_cdp_session(self.page)
        for step in ("dragEnter", "dragOver", "drop"):
            devtools.send("Input.dispatchDragEvent", {"type": step, "data": data, **place})

    def download(self, button):
        with self.page.expect_download() as started:
            self.press(button)
        return started.value.path().read_text(encoding="utf-8-sig")

    def sees(self, text):
        expect(self.main).to_contain_text(text)

    def sees_heading(self, name, **options):
        expect(self.main.get_by_role("heading", name=name, **options)).to_be_visible()
