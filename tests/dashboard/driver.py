"""The app without a browser."""

import re
import sys
from html import unescape
from unittest.mock import patch

from streamlit.testing.v1 import AppTest

from auditor.dashboard.server import LAUNCHER
from auditor.dashboard.session import script


class App:
    def __init__(self, opened=None, arguments=(), launcher=LAUNCHER):
        self.page = AppTest.from_file(launcher, default_timeout=120)
        if opened:
            self.page.session_state["audit"] = opened
        with patch.object(sys, "argv", ["main.py", *map(str, arguments)]):
            self.run()

    @property
    def opened(self):
        return self.page.session_state["audit"]

    def run(self):
        self.page.run()
        assert not self.page.exception, "see the captured output"
        return self

    def go(self, view):
        self.page.switch_page(str(script(view)))
        return self.run()

    def widget(self, kind, label):
        """One whose label starts so is preferred."""
        found = [each for each in self.page.get(kind) if label in plain(each.label)]
        return min(found, key=lambda each: not plain(each.label).startswith(label))

    def set(self, kind, label, value):
        self.widget(kind, label).set_value(value)
        return self.run()

    def press(self, label):
        next(each for each in self.page.button if each.label == label).click()
        return self.run()

    def upload(self, traces=(), system=None):
        self.page.file_uploader[0].set_value([(*each, "text/plain") for each in traces] or None)
        self.page.file_uploader[2].set_value(system and (*system, "text/plain"))
        return self.run().press("Open")

    def markdown(self):
        """Every string on the page that the browser will read as Markdown."""
        page = self.page
        texts = [
            each.value
            for kind in ("title", "header", "subheader", "markdown", "info", "warning", "error")
            for each in getattr(page, kind)
        ]
        texts += [each.label for each in (*page.checkbox, *page.selectbox, *page.expander, *page.button)]
        for table in page.table:
            texts += [" | ".join(row) for row in (table.value.columns, *table.value.to_numpy())]
        return texts

    def charts(self):
        """What each says of itself."""
        found = (re.search(r'<img [^>]*alt="([^"]*)"', each.proto.body) for each in self.page.get("html"))
        return [unescape(each[1]) for each in found if each]

    @property
    def text(self):
        return plain("\n".join(self.markdown()))

    def alerts(self, kind):
        return plain("\n".join(each.value for each in getattr(self.page, kind)))


def plain(markdown):
    """Near enough to what a reader sees."""
    bare = re.sub(r"(?<!\\)(:[a-z-]+\[|\]|\*\*)", "", markdown)
    return re.sub(r"\\(.)", r"\1", bare).replace("\xa0", " ")
