"""Headless Chromium, for browser.py."""

import base64
import json
import os
import subprocess
from typing import Any

KEY_CODES = {"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "PageUp": 33, "PageDown": 34, "End": 35,
             "Home": 36, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}
# The browser's own interface, which would take a third of a test's time.
UNUSED_FEATURES = ["WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "PreloadTopChromeWebUI", "InitialWebUI",
                   "WebUIReloadButton", "SpareRendererForSitePerProcess", "OptimizationHints", "Translate"]


class Chromium:
    """The DevTools protocol runs over two pipes, and the browser can resolve no host."""

    def __init__(self, folder: str) -> None:
        self._browser = subprocess.Popen(
            ["bash", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "-", "chromium",
             "--headless", "--disable-gpu", "--no-first-run", "--hide-scrollbars",
             *(["--no-sandbox"] if os.geteuid() == 0 else []),
             "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
             "--host-resolver-rules=MAP * ~NOTFOUND", "--disable-dev-shm-usage",
             "--disable-smooth-scrolling", "--disable-extensions", "--disable-sync", "--no-startup-window",
             f"--disable-features={','.join(UNUSED_FEATURES)}", f"--user-data-dir={folder}",
             "--remote-debugging-pipe"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, env={**os.environ, "HOME": folder})
        self._unread = b""
        self._calls = 0
        self._session: dict[str, str] = {}
        self.events: list[dict[str, Any]] = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Network", "Log":
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self) -> None:
        # The browser ends when its pipe closes.
        self._browser.stdin.close()
        try:
            self._browser.wait(20)
        except subprocess.TimeoutExpired:
            self._browser.kill()

    def _receive(self) -> dict[str, Any]:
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

    def call(self, method: str, **params: Any) -> dict[str, Any]:
        self._calls += 1
        request = {"id": self._calls, "method": method, "params": params, **self._session}
        self._browser.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self._receive()).get("id") != self._calls:
            pass
        return message["result"]

    def _navigate_by(self, method: str, **params: Any) -> None:
        def is_arrival(event: dict[str, Any]) -> bool:
            return (event["method"] in ("Page.loadEventFired", "Page.navigatedWithinDocument")
                    or event["params"].get("type") == "BackForwardCacheRestore")

        # The page's own changes of its URL must not pass for the arrival.
        self.evaluate("0")
        self.events.clear()
        self.call(method, **params)
        while not any(map(is_arrival, self.events)):
            self._receive()

    def navigate(self, url: str) -> None:
        self._navigate_by("Page.navigate", url=url)

    def reload(self) -> None:
        self._navigate_by("Page.reload")

    def traverse(self, steps: int) -> None:
        history = self.call("Page.getNavigationHistory")
        entry = history["entries"][history["currentIndex"] + steps]
        self._navigate_by("Page.navigateToHistoryEntry", entryId=entry["id"])

    def evaluate(self, expression: str) -> Any:
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in reply:
            raise RuntimeError(reply)
        return reply["result"].get("value")

    def resize(self, width: int, height: int) -> None:
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1,
                  mobile=False)

    def hover(self, x: float, y: float) -> None:
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)

    def drag(self, points: list[tuple[float, float]], by_touch: bool) -> None:
        if by_touch:
            for index, (x, y) in enumerate(points):
                self.call("Input.dispatchTouchEvent", type="touchMove" if index else "touchStart",
                          touchPoints=[{"x": x, "y": y}])
            self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
            return
        self.hover(*points[0])
        moves = [("Pressed", points[0]), *(("Moved", point) for point in points[1:]), ("Released", points[-1])]
        for kind, (x, y) in moves:
            self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", button="left", clickCount=1, x=x, y=y)

    def press(self, key: str, shift: bool) -> None:
        event = {"key": key, "modifiers": 8 * shift, "windowsVirtualKeyCode": KEY_CODES.get(key, 0)}
        text = "\r" if key == "Enter" else key * (len(key) == 1)
        self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
        self.call("Input.dispatchKeyEvent", type="keyUp", **event)

    def screenshot(self) -> bytes:
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
