"""Drives a headless Chromium over its debugging pipe, for the page's benchmark and tests. It opens only local files."""

import base64
import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from select import select
from tempfile import TemporaryDirectory
from typing import Any

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_FLAGS = (
    *("--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"),
)
_PATIENCE = 120  # seconds
_TWO_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(performance.now()))))"


class Tab:
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin and process.stdout
        self._to, self._from = process.stdin, process.stdout
        self._numbers, self._unread = count(1), b""
        self._session: dict[str, str] = {}
        self._events: list[dict[str, Any]] = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Network", "Log":
            self.call(f"{domain}.enable")

    def _receive(self) -> dict[str, Any]:
        while b"\0" not in self._unread:
            chunk = os.read(self._from.fileno(), 1 << 20) if select([self._from], [], [], _PATIENCE)[0] else b""
            if not chunk:
                raise RuntimeError("Chromium stopped answering")
            self._unread += chunk
        text, _, self._unread = self._unread.partition(b"\0")
        message: dict[str, Any] = json.loads(text)
        self._events += [message] if "method" in message else []
        return message

    def call(self, method: str, **parameters: object) -> Any:
        request = {"id": next(self._numbers), "method": method, "params": parameters, **self._session}
        self._to.write(json.dumps(request).encode() + b"\0")
        self._to.flush()
        while (answer := self._receive()).get("id") != request["id"]:
            pass
        if "error" in answer:
            raise RuntimeError(f"{method}: {answer['error']}")
        return answer["result"]

    def _heard(self, method: str) -> list[Any]:
        return [event["params"] for event in self._events if event["method"] == method]

    def open(self, page: Path, *, scheme: str = "light", width: int = 1440, height: int = 900) -> float:
        """The seconds from the start of loading until the page has been drawn."""
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self._events.clear()
        self.call("Page.navigate", url=page.resolve().as_uri())
        while not self._heard("Page.loadEventFired"):
            self._receive()
        return self.settle() / 1000

    def settle(self) -> float:
        return float(self.evaluate(_TWO_FRAMES))

    def evaluate(self, expression: str) -> Any:
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in answer:
            raise RuntimeError(answer["result"].get("description"))
        return answer["result"].get("value")

    def mouse(self, kind: str, x: float, y: float, **more: object) -> None:
        self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", x=x, y=y, **more)

    def click(self, x: float, y: float) -> None:
        self.mouse("Moved", x, y)
        for kind in "Pressed", "Released":
            self.mouse(kind, x, y, button="left", clickCount=1)

    def screenshot(self) -> bytes:
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    @property
    def requests(self) -> list[str]:
        return [one["request"]["url"] for one in self._heard("Network.requestWillBeSent")]

    @property
    def errors(self) -> list[object]:
        logged = [one for one in self._heard("Log.entryAdded") if one["entry"]["level"] == "error"]
        return [*self._heard("Runtime.exceptionThrown"), *logged]


@contextmanager
def browser() -> Iterator[Tab]:
    assert CHROMIUM
    flags = [*_FLAGS, *["--no-sandbox"] * (os.geteuid() == 0)]  # as root it will not start otherwise
    with TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        # Chromium talks on descriptors 3 and 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", CHROMIUM, *flags]
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        with subprocess.Popen([*command, f"--user-data-dir={profile}"], stdin=pipe, stdout=pipe, stderr=nowhere) as own:
            try:
                yield Tab(own)
            finally:
                own.terminate()
