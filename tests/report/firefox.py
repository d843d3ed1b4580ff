"""Headless Firefox, for browser.py."""

import base64
import json
import os
import re
import socket
import subprocess
from pathlib import Path
from typing import Any

import websocket

# As WebDriver spells them.
KEYS = {"Backspace": "\ue003", "Tab": "\ue004", "Enter": "\ue006", "Shift": "\ue008", "Escape": "\ue00c",
        "PageUp": "\ue00e", "PageDown": "\ue00f", "End": "\ue010", "Home": "\ue011", "ArrowLeft": "\ue012",
        "ArrowUp": "\ue013", "ArrowRight": "\ue014", "ArrowDown": "\ue015"}

PREFERENCES = {
    # It resolves no host, and has no reason to try.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "app.normandy.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.downloads.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.unified": False,
    # These save time.
    "browser.newtabpage.enabled": False,
    "browser.newtab.preload": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "extensions.webextensions.remote": False,
    "general.smoothScroll": False,
}


class Firefox:
    """WebDriver BiDi runs over a loopback port that the browser picks."""

    def __init__(self, folder: str) -> None:
        Path(folder, "user.js").write_text(
            "".join(f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items()))
        self._browser = subprocess.Popen(
            ["firefox-esr", "--headless", "--no-remote", "--profile", folder, "--remote-debugging-port", "0",
             "about:blank"],
            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True,
            env={**os.environ, "HOME": folder, "MOZ_CRASHREPORTER_DISABLE": "1",
                 "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"})
        self._calls = 0
        try:
            port = self._await_port()
            self._socket = websocket.create_connection(
                f"ws://127.0.0.1:{port}/session", suppress_origin=True,
                socket=socket.create_connection(("127.0.0.1", port)))
            self.call("session.new", capabilities={})
            self.call("session.subscribe", events=["log.entryAdded"])
            self._tab = self.call("browsingContext.getTree")["contexts"][0]["context"]
        except BaseException:
            self.close()
            raise

    def _await_port(self) -> int:
        for line in self._browser.stderr:
            if found := re.search(r"BiDi listening on ws://127\.0\.0\.1:(\d+)", line):
                # Nobody reads on, and a full pipe would stop the browser.
                self._browser.stderr.close()
                return int(found[1])
        raise RuntimeError("firefox ended")

    def close(self) -> None:
        self._browser.terminate()
        self._browser.wait()

    def call(self, method: str, **params: Any) -> dict[str, Any]:
        self._calls += 1
        self._socket.send(json.dumps({"id": self._calls, "method": method, "params": params}))
        while True:
            message = json.loads(self._socket.recv())
            if message["type"] == "error" or message.get("params", {}).get("level") == "error":
                raise RuntimeError(message)
            if message.get("id") == self._calls:
                return message["result"]

    def navigate(self, url: str) -> None:
        self.call("browsingContext.navigate", context=self._tab, url=url, wait="complete")

    def reload(self) -> None:
        self.call("browsingContext.reload", context=self._tab, wait="complete")

    def traverse(self, steps: int) -> None:
        self.call("browsingContext.traverseHistory", context=self._tab, delta=steps)

    def evaluate(self, expression: str) -> Any:
        reply = self.call("script.evaluate", target={"context": self._tab}, awaitPromise=True,
                          expression=f"(async () => JSON.stringify(await ({expression}) ?? null))()")
        if reply["type"] != "success":
            raise RuntimeError(reply)
        return json.loads(reply["result"]["value"])

    def resize(self, width: int, height: int) -> None:
        self.call("browsingContext.setViewport", context=self._tab, viewport={"width": width, "height": height})

    def _point(self, device: str, actions: list[dict[str, Any]]) -> None:
        self.call("input.performActions", context=self._tab, actions=[
            {"type": "pointer", "id": device, "parameters": {"pointerType": device}, "actions": actions}])

    def hover(self, x: float, y: float) -> None:
        # A move to where the mouse already is would be no event.
        self._point("mouse", [{"type": "pointerMove", "x": round(x) - aside, "y": round(y)} for aside in (1, 0)])

    def drag(self, points: list[tuple[float, float]], by_touch: bool) -> None:
        first, *rest = ({"type": "pointerMove", "x": round(x), "y": round(y)} for x, y in points)
        self._point("touch" if by_touch else "mouse",
                    [first, {"type": "pointerDown", "button": 0}, *rest, {"type": "pointerUp", "button": 0}])

    def press(self, key: str, shift: bool) -> None:
        held = [KEYS["Shift"]] * shift + [KEYS.get(key, key)]
        actions = [*({"type": "keyDown", "value": value} for value in held),
                   *({"type": "keyUp", "value": value} for value in reversed(held))]
        self.call("input.performActions", context=self._tab,
                  actions=[{"type": "key", "id": "keyboard", "actions": actions}])

    def screenshot(self) -> bytes:
        return base64.b64decode(self.call("browsingContext.captureScreenshot", context=self._tab)["data"])
