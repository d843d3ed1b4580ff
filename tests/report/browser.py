"""Drives a page in a headless browser with real mouse, touch and key events.

As a program: browser.py chromium|firefox PAGE runs the Python on standard input, with the open Page
as `page`. An error in the page's script or on its console raises an exception.
"""

import colorsys
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

ROW_HEIGHT = 18


class Page:
    def __init__(self, browser: str = "chromium", width: int = 1280, height: int = 900) -> None:
        # Each needs packages that the other does not.
        if browser == "firefox":
            from firefox import Firefox as Driver
        else:
            from chromium import Chromium as Driver
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.browser = Driver(self._folder.name)
        self.browser.resize(width, height)

    def __enter__(self) -> "Page":
        return self

    def __exit__(self, *_: object) -> None:
        self.browser.close()
        self._folder.cleanup()

    def evaluate(self, expression: str) -> Any:
        return self.browser.evaluate(expression)

    def ask(self, selector: str, expression: str) -> Any:
        """Evaluates it with the first match as `e`."""
        return self.evaluate(f"(e => {expression})(document.querySelector({json.dumps(selector)}))")

    def settle(self) -> None:
        self.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def wait_until(self, condition: str) -> None:
        """For a minute at most."""
        for _ in range(1800):
            if self.evaluate(condition):
                return
            self.settle()
        raise TimeoutError(condition)

    def open(self, path: str, fragment: str = "") -> None:
        """Returns once the page has been drawn. Only another page is loaded anew."""
        self.browser.navigate(Path(path).resolve().as_uri() + fragment)
        self.settle()

    def open_afresh(self, path: str, fragment: str) -> None:
        """As someone does who was sent the link."""
        self.browser.navigate("about:blank")
        self.open(path, fragment)

    def reload(self) -> None:
        self.browser.reload()
        self.settle()

    def go(self, steps: int) -> None:
        """Back or Forward, to an entry with another URL."""
        here = json.dumps(self.evaluate("location.href"))
        self.browser.traverse(steps)
        self.wait_until(f"location.href !== {here} && document.readyState === 'complete'")
        self.settle()

    def fragment(self) -> str:
        return self.evaluate("location.hash")

    def resize(self, width: int, height: int = 900) -> None:
        self.browser.resize(width, height)
        self.wait_until(f"innerWidth === {width} && innerHeight === {height}")
        self.settle()

    def texts(self, selector: str) -> list[str]:
        """The visible text of each match, on one line. That of a list is its choice."""
        texts = self.evaluate(f"""[...document.querySelectorAll({json.dumps(selector)})]
            .filter(e => (e.closest('select') || e).checkVisibility())
            .map(e => e.selectedOptions ? e.selectedOptions[0].text : e.innerText)""")
        return [" ".join(text.split()) for text in texts]

    def show(self, selector: str, limit: int | None = None) -> None:
        print(" | ".join(self.texts(selector)[:limit]))

    def box(self, selector: str) -> dict[str, float]:
        return self.ask(selector, "e.getBoundingClientRect().toJSON()")

    def is_in_sight(self, selector: str) -> bool:
        """Whether all of it is in the window, with nothing over its middle."""
        return self.ask(selector, """{
            const {left, right, top, bottom} = e.getBoundingClientRect();
            return left >= 0 && top >= 0 && right <= innerWidth && bottom <= innerHeight + 1 &&
                e.contains(document.elementFromPoint((left + right) / 2, (top + bottom) / 2));
        }""")

    def _place(self, selector: str, across: float, down: float | None) -> tuple[float, float]:
        if not self.is_in_sight(selector):
            self.ask(selector, "e.scrollIntoView({block: 'nearest'})")
            self.settle()
        box = self.box(selector)
        return box["x"] + across * box["width"], box["y"] + (box["height"] / 2 if down is None else down)

    def hover(self, selector: str, across: float, down: float | None = None) -> None:
        self.browser.hover(*self._place(selector, across, down))
        self.settle()

    def drag(self, selector: str, start: float, end: float) -> None:
        """From one share of the element's width to another."""
        self.browser.drag([self._place(selector, across, None) for across in (start, end)], by_touch=False)
        self.settle()

    def click(self, selector: str, across: float = 0.5, down: float | None = None) -> None:
        self.browser.drag([self._place(selector, across, down)], by_touch=False)
        self.settle()

    def swipe(self, selector: str, right: int, down: int) -> None:
        """A finger goes so many pixels from the element's middle."""
        x, y = self._place(selector, 0.5, None)
        self.browser.drag([(x + right * step / 4, y + down * step / 4) for step in range(5)], by_touch=True)
        self.settle()

    def click_frame(self, across: float, depth: int) -> None:
        self.click("#flame", across, (depth + 0.5) * ROW_HEIGHT)

    def frame_at(self, across: float, depth: int) -> str:
        """The name in the status line while the mouse is there."""
        self.hover("#flame", across, (depth + 0.5) * ROW_HEIGHT)
        return self.texts("#status b")[0]

    def colour_at(self, across: float, depth: int) -> str:
        """The name of the hue that is drawn there."""
        red, green, blue, _ = self.ask("#flame", f"""[...e.getContext('2d')
            .getImageData({across} * e.width, {depth * ROW_HEIGHT + 2}, 1, 1).data]""")
        hue, _, saturation = colorsys.rgb_to_hls(red / 255, green / 255, blue / 255)
        hues = {15: "red", 60: "orange", 150: "green", 195: "teal", 260: "blue", 360: "magenta"}
        return "grey" if saturation < 0.2 else next(name for end, name in hues.items() if hue * 360 < end)

    def press(self, *keys: str, shift: bool = False) -> None:
        for key in keys:
            self.browser.press(key, shift)
        self.settle()

    def choose(self, selector: str, text: str) -> None:
        """Picks the option that starts with the text."""
        self.ask(selector, f"""{{
            [...e.options].find(option => option.text.startsWith({json.dumps(text)})).selected = true;
            e.dispatchEvent(new Event('change'));
        }}""")

    def screenshot(self, path: str) -> None:
        Path(path).write_bytes(self.browser.screenshot())


if __name__ == "__main__":
    with Page(sys.argv[1]) as opened:
        opened.open(sys.argv[2])
        exec(sys.stdin.read(), {"page": opened})
