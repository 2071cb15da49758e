"""The app in a browser tab, used as a person would."""

import re
from contextlib import suppress

import pytest

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

WIDE = {"width": 1400, "height": 900}
_TRIES, _TRY_MS, _POLL_MS = 10, 8_000, 100
_CRASH = "This app has encountered an error"

# What is wrong with the page's layout, as a list of sentences.
_LAYOUT_FAULTS = """() => {
  const main = document.querySelector('[data-testid=stMain]'), faults = [];
  const seen = (query) => [...main.querySelectorAll(query)].filter((each) => each.checkVisibility());
  if (main.scrollWidth > main.clientWidth + 1) faults.push('the page scrolls sideways');
  for (const table of seen('table')) {
    const room = table.closest('[data-testid=stTable]').getBoundingClientRect();
    for (const cell of table.querySelectorAll('td'))
      if (cell.getBoundingClientRect().right > room.right + 1) faults.push(`cut off: ${cell.innerText}`);
  }
  for (const image of seen('.chart img')) {
    const chart = atob(image.src.split(',')[1]);
    const scale = image.clientWidth / chart.match(/width="([\\d.]+)/)[1];
    const least = Math.min(...[...chart.matchAll(/font-size="([\\d.]+)/g)].map((found) => found[1] * scale));
    if (least < 9.5) faults.push(`type of ${least.toFixed(1)} px in: ${image.alt}`);
  }
  for (const heading of seen('h1, h2, h3')) {
    const texts = document.createTreeWalker(heading, NodeFilter.SHOW_TEXT), range = new Range();
    while (texts.nextNode())
      for (const word of texts.currentNode.data.matchAll(/[a-z]{2,20}/g)) {
        range.setStart(texts.currentNode, word.index);
        range.setEnd(texts.currentNode, word.index + word[0].length);
        if (range.getClientRects().length > 1) faults.push(`a broken word: ${word[0]}`);
      }
  }
  return faults;
}"""


class Tab:
    def __init__(self, page):
        self.page = page
        self.main = page.get_by_test_id("stMain")

    def settle(self):
        expect(self.page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
        expect(self.main.locator("[data-stale=true], [data-testid=stSkeleton]")).to_have_count(0)
        return self

    def go(self, view):
        # A narrow window folds the sidebar away.
        self.page.get_by_test_id("stSidebarNav").locator("a", has_text=view).dispatch_event("click")
        title = self.main.get_by_role("heading", level=1)
        if view == "Summary":
            self.shows("Get the report")
        elif view == "Open":
            self.shows("Open the demo")
        else:
            expect(title).to_contain_text(view)
        return self.settle()

    def shows(self, *texts):
        for text in texts:
            wanted = text if isinstance(text, re.Pattern) else re.compile(re.escape(text))
            either = re.compile(f"{wanted.pattern}|{_CRASH}", wanted.flags)  # so that a crash fails at once
            expect(self.main).to_contain_text(either, use_inner_text=True)
            assert not self.main.get_by_test_id("stException").count()
        return self

    def press(self, label):
        self.main.get_by_role("button", name=label, exact=True).click()
        return self

    def turn_to(self, name, at=0):
        self.main.get_by_role("tab", name=name).nth(at).click()
        return self

    def tick(self, label):
        self.main.get_by_test_id("stCheckbox").filter(has_text=label, visible=True).locator("label").click()
        return self

    def choose(self, label, option):
        """The list closes if the page moves, as it does while a section opens, so it may take a new try."""
        box = self.main.get_by_role("combobox", name=label)
        for _ in range(_TRIES):
            box.fill("")
            box.fill(option)
            with suppress(playwright.TimeoutError):
                self.page.get_by_role("option", name=option).first.click(timeout=_TRY_MS)
                return self
        pytest.fail(f"{label} does not offer {option}")

    def include(self, label, option):
        """In a box of several choices, which can miss a click while its list is still being filtered."""
        chosen = self.main.get_by_test_id("stMultiSelect").filter(has_text=label)
        for _ in range(_TRIES):
            self.choose(label, option).page.keyboard.press("Escape")
            with suppress(AssertionError):
                expect(chosen).to_contain_text(option, timeout=_TRY_MS)
                return self
        pytest.fail(f"{label} does not keep {option}")

    def upload(self, box, paths, received):
        """`box` counts the uploaders: traces' files and folders, then descriptions' files and folders."""
        self.main.locator("input[type=file]").nth(box).set_input_files(paths)
        return self.shows(f"({received} received)").settle()

    def drop(self, box, path):
        """Drag a folder from the desktop onto an upload box, which `box` counts as in `upload`."""
        area = self.main.get_by_test_id("stFileUploaderDropzone").nth(box).bounding_box()
        event = {"x": area["x"] + area["width"] / 2, "y": area["y"] + area["height"] / 2}
        event["data"] = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
        browser = self.page.context.new_cdp_session(self.page)
        for kind in ("dragEnter", "dragOver", "drop"):
            browser.send("Input.dispatchDragEvent", {"type": kind, **event})
        return self

    def until(self, condition):
        for _ in range(_TRIES * _TRY_MS // _POLL_MS):
            if condition():
                return self
            self.page.wait_for_timeout(_POLL_MS)
        pytest.fail("the condition never held")

    def clear(self):
        expect(self.press("Clear the traces").main).not_to_contain_text("Chosen:")
        return self.settle()

    def give(self, traces=(), systems=()):
        for at, (name, paths) in enumerate({"Traces": traces, "Descriptions": systems}.items()):
            if paths:
                box = self.turn_to("Paths", at).main.get_by_label(f"{name}: paths")
                box.fill("\n".join(map(str, paths)))
                box.blur()
                self.shows(f"Chosen: {paths[0].name}").settle()
        return self.press("Open")

    def open(self, *traces, systems=()):
        return self.give(traces, systems).shows("Get the report").settle()

    def open_demo(self):
        return self.press("Open the demo").shows("Get the report").settle()

    def download(self, label):
        with self.page.expect_download() as download:
            self.press(label)
        return download.value.suggested_filename, download.value.path().read_text(encoding="utf-8")

    def charts(self):
        """The words in each chart that is in view."""
        sources = self.main.locator(".chart img:visible").evaluate_all(
            "(images) => Promise.all(images.map((each) => fetch(each.src).then((got) => got.text())))"
        )
        return [re.findall(r"<text[^>]*>([^<]*)", each) for each in sources]

    def layout_faults(self):
        return self.page.evaluate(_LAYOUT_FAULTS)
