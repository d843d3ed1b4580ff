"""Drives a page in headless Chromium with real mouse and key events.

As a program: browser.py PAGE runs the Python on standard input, with the open Page as `page`.
"""

import base64
import colorsys
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39,
             "ArrowDown": 40}
ROW_HEIGHT = 18


class Page:
    """The DevTools protocol runs over two pipes, and the browser can resolve no host."""

    def __init__(self, width=1280, height=900):
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._browser = subprocess.Popen(
            ["bash", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "-", "chromium",
             "--headless", "--no-sandbox", "--disable-gpu", "--no-first-run", "--hide-scrollbars",
             "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
             "--host-resolver-rules=MAP * ~NOTFOUND", "--disable-dev-shm-usage",
             f"--user-data-dir={self._folder.name}", "--remote-debugging-pipe", "about:blank"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
            env={**os.environ, "HOME": self._folder.name})
        self._unread = b""
        self._calls = 0
        self._session = {}
        self.events = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Network", "Log":
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        # The browser ends when its pipe closes.
        self._browser.stdin.close()
        try:
            self._browser.wait(20)
        except subprocess.TimeoutExpired:
            self._browser.kill()
        self._folder.cleanup()

    def _receive(self):
        while b"\0" not in self._unread:
            more = self._browser.stdout.read(1 << 20)
            if not more:
                raise RuntimeError("chromium ended")
            self._unread += more
        text, self._unread = self._unread.split(b"\0", 1)
        message = json.loads(text)
        logs_error = message.get("params", {}).get("entry", {}).get("level") == "error"
        if logs_error or message.get("method") == "Runtime.exceptionThrown" or "error" in message:
            raise RuntimeError(message)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self._calls += 1
        request = {"id": self._calls, "method": method, "params": params, **self._session}
        self._browser.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self._receive()).get("id") != self._calls:
            pass
        return message["result"]

    def open(self, path):
        """Returns once the page has been drawn."""
        self.events.clear()
        self.call("Page.navigate", url=Path(path).resolve().as_uri())
        while not any(event["method"] == "Page.loadEventFired" for event in self.events):
            self._receive()
        self.settle()

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in reply:
            raise RuntimeError(reply)
        return reply["result"].get("value")

    def settle(self):
        self.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def texts(self, selector):
        """The visible text of each match, on one line."""
        texts = self.evaluate(f"""[...document.querySelectorAll({json.dumps(selector)})]
            .filter(e => !e.closest('[hidden]')).map(e => e.innerText)""")
        return [" ".join(text.split()) for text in texts]

    def show(self, selector, limit=None):
        print(" | ".join(self.texts(selector)[:limit]))

    def _place(self, selector, across, down):
        box = self.evaluate(f"""{{ const e = document.querySelector({json.dumps(selector)});
            e.scrollIntoView({{block: 'nearest'}}); e.getBoundingClientRect().toJSON() }}""")
        return {"x": box["x"] + across * box["width"],
                "y": box["y"] + (box["height"] / 2 if down is None else down)}

    def _mouse(self, kind, place, button="left"):
        self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", button=button, clickCount=1, **place)

    def drag(self, selector, start, end, down=None):
        """From one share of the element's width to another."""
        self._mouse("Moved", self._place(selector, start, down), "none")
        self._mouse("Pressed", self._place(selector, start, down))
        self._mouse("Moved", self._place(selector, end, down))
        self._mouse("Released", self._place(selector, end, down))
        self.settle()

    def click(self, selector, across=0.5, down=None):
        self.drag(selector, across, across, down)

    def click_frame(self, across, depth):
        self.click("#flame", across, (depth + 0.5) * ROW_HEIGHT)

    def frame_at(self, across, depth):
        """The name in the status line while the mouse is there."""
        self._mouse("Moved", self._place("#flame", across, (depth + 0.5) * ROW_HEIGHT), "none")
        self.settle()
        return self.texts("#status b")[0]

    def colour_at(self, across, depth):
        """The name of the hue that is drawn there."""
        red, green, blue = self.evaluate(f"""{{ const c = document.getElementById('flame');
            [...c.getContext('2d').getImageData({across} * c.width, {depth * ROW_HEIGHT + 2}, 1, 1)
                .data.slice(0, 3)] }}""")
        hue, _, saturation = colorsys.rgb_to_hls(red / 255, green / 255, blue / 255)
        hues = {15: "red", 60: "orange", 150: "green", 195: "teal", 260: "blue", 360: "magenta"}
        return "grey" if saturation < 0.2 else next(name for end, name in hues.items() if hue * 360 < end)

    def press(self, *keys, shift=False):
        for key in keys:
            event = {"key": key, "modifiers": 8 * shift, "windowsVirtualKeyCode": KEY_CODES.get(key, 0)}
            text = "\r" if key == "Enter" else key * (len(key) == 1)
            self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
            self.call("Input.dispatchKeyEvent", type="keyUp", **event)
        self.settle()

    def choose(self, selector, text):
        """Picks the option that starts with the text."""
        self.evaluate(f"""{{ const list = document.querySelector({json.dumps(selector)});
            [...list.options].find(o => o.text.startsWith({json.dumps(text)})).selected = true;
            list.dispatchEvent(new Event('change')) }}""")

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))


if __name__ == "__main__":
    with Page() as opened:
        opened.open(sys.argv[1])
        exec(sys.stdin.read(), {"page": opened})
