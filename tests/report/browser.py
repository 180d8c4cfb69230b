"""Opens pages in headless Chromium, and fails on any complaint or request of theirs."""

import contextlib
import os
import shutil

from playwright.sync_api import sync_playwright

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@contextlib.contextmanager
def chromium():
    program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert program, "install chromium, or name it in CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_QUIET)


class Report:
    def __init__(self, page):
        self.page = page

    def settle(self):
        """Waits until the view that the address names is filled."""
        self.page.wait_for_selector(f"body[data-shown={_css_text(self.address)}]")
        return self

    @property
    def address(self):
        return self.page.evaluate("location.hash")

    def go(self, address):
        self.page.evaluate("address => { location.hash = address }", address)
        return self.settle()

    def find(self, selector):
        return self.page.locator(".view.current").locator(selector)

    def click(self, selector):
        self.find(selector).first.click()
        return self.settle()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def texts(self, selector):
        return self.find(selector).all_text_contents()

    def column(self, title):
        table = self.find("[data-widget=table]")
        index = table.locator("th").all_text_contents().index(title)
        return table.locator(f"td:nth-child({index + 1})").all_text_contents()

    def each_view(self):
        """Visits each tab and each subgraph in every one of its panes. Returns all their text."""
        texts = []
        for address in self._links("nav a"):
            self.go(address)
            texts += self.texts("> *")
            sideways = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
            assert self.page.evaluate(sideways) == 0, address
        for address in self._links("#subgraphs [data-widget] a[href^='#subgraph/']")[:3]:
            menu = self.go(address).find("select").first
            for index in range(menu.locator("option").count()):
                menu.select_option(index=index)
                texts += self.texts(".pane >> nth=0")
        dead = """[...document.querySelectorAll("a[href]")].map(a => decodeURIComponent(a.hash))
            .filter(to => !to.startsWith("#subgraph/") && !document.getElementById(to.slice(1)))"""
        assert self.page.evaluate(dead) == []
        return "\n".join(texts)

    def _links(self, selector):
        return self.page.locator(selector).evaluate_all("links => links.map(link => link.hash)")


def _css_text(text):
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


@contextlib.contextmanager
def opened(browser, path, address="", **options):
    complaints = []
    with browser.new_context(viewport={"width": 1280, "height": 720}, **options) as context:
        page = context.new_page()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.stack))
        page.on("dialog", lambda dialog: complaints.append(dialog.message))
        page.on("request", lambda request: complaints.append(request.url))
        try:
            page.goto(path.as_uri() + address)
            yield Report(page).settle()
        finally:
            assert [text for text in complaints if not text.startswith(path.as_uri())] == []
