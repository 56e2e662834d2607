"""`regesta workbench` as a user starts it, and the clicks that a user makes in it."""

import re
import subprocess
import sys
from contextlib import contextmanager

from support.browser import visit

_FIELDS = """(fields) => fields.map((field) =>
  [field.dataset.field, [...field.querySelectorAll(".clamp")].map((value) => value.textContent)])"""


@contextmanager
def running(folder, *arguments):
    """The address that it prints. It must end quietly, and tell its token only that once."""
    command = [sys.executable, "-m", "regesta", "workbench", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as server:
        try:
            greeting = server.stderr.readline()
            address = re.search(r"http://\S+#token=(\S+)", greeting)
            assert address, greeting + server.stderr.read()
            yield address[0]
        finally:
            server.terminate()
        log = server.stderr.read()
        assert "Traceback" not in log, log
        assert address[1] not in log
        assert server.wait() == 0


@contextmanager
def opened(browser, address, **options):
    with visit(browser, address.partition("/#")[0], **options) as page:
        page.goto(address)
        page.locator("#place span").first.wait_for(state="attached")
        yield WorkbenchPage(page)


class WorkbenchPage:
    """Each method returns once the page shows the result."""

    def __init__(self, page):
        self.page = page

    def button(self, name, within="body"):
        return self.page.locator(within).get_by_role("button", name=name, exact=True).first

    @contextmanager
    def previewing(self):
        with self.page.expect_response("**/api/preview"):
            yield
        self.await_preview()

    def await_preview(self):
        self.page.locator("#map[aria-busy=false]").wait_for(state="attached")

    def pick_source(self, selector):
        self.page.locator("#source").get_by_title(selector, exact=True).first.click()

    def pick_target(self, target):
        with self.previewing():
            self.button(target, "#document").click()

    def map_field(self, selector, target):
        self.pick_source(selector)
        self.pick_target(target)

    def add_step(self, name, **arguments):
        self.button("+ Step", "#rules").click()
        self.button(name, "dialog").click()
        for key, value in arguments.items():
            control = self.page.locator(f"dialog [name={key}]")
            (control.select_option if value in ("true", "false") else control.fill)(value)
        with self.previewing():
            self.button("Add the step").click()

    def add_condition(self, selector, test, value=None):
        self.button("+ Condition", "#rules").click()
        self.page.locator("dialog [name=selector]").select_option(selector)
        self.page.locator("dialog [name=test]").select_option(label=test)
        if value:
            self.button(value, "dialog").click()
        with self.previewing():
            self.button("Add the condition").click()

    def write(self, text):
        self.button("Text").click()
        with self.previewing():
            self.page.get_by_label("The mapping file").fill(text)

    def save(self):
        self.button("Review and save").click()
        self.page.get_by_text("would be added").wait_for()
        self.page.locator("dialog .primary").click()
        self.page.locator("#file", has_text="· saved").wait_for()

    def document(self):
        """The values that the right pane shows, by field."""
        return dict(self.page.locator("#document .field").evaluate_all(_FIELDS))
