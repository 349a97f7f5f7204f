"""Drives Chromium, Firefox or WebKit through Selenium, for the page's benchmark and tests. It opens only local files.

Each driver's path is given to Selenium, which would otherwise look for one on the network and report statistics.
"""

import json
import math
import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from selenium import webdriver
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.keys import Keys

_PROGRAMS = {
    "chromium": ("chromedriver", "chromium chromium-browser"),
    "firefox": ("geckodriver", "firefox-esr firefox"),
    "webkit": ("WebKitWebDriver", "Xvfb"),
}
ENGINES = tuple(_PROGRAMS)
_CHROMIUM_FLAGS = (
    *("--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"),
    "--disable-smooth-scrolling",
)
# geckodriver turns off updates and telemetry. Whatever is left cannot look up a name.
_FIREFOX_PREFERENCES: dict[str, Any] = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "general.smoothScroll": False,
}
_PATIENCE = 120  # seconds
_DOUBLE_CLICK_SECONDS, _DOUBLE_CLICK_PIXELS = 0.45, 10  # a little more than GTK's
_TWO_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(performance.now()))))"
_WATCH = """() => {
  if (window.tabErrors) return;
  window.tabErrors = [];
  addEventListener("error", event => tabErrors.push(`${event.message} (line ${event.lineno})`));
  addEventListener("unhandledrejection", event => tabErrors.push(`Unhandled rejection: ${event.reason}`));
  addEventListener("securitypolicyviolation",
    event => tabErrors.push(`${event.violatedDirective} refused ${event.blockedURI}`));
}"""
# The page forbids eval, so the code goes into a script element. That yields no value, so the last statement has to
# become a `return`. The browser's parser finds it: it starts at the first place where the result compiles.
_EVALUATE = r"""
const [source, done] = arguments;
const body = source.trim().replace(/^\{([^]*)\}$/, "$1").replace(/[;\s]+$/, "");
const starts = [0, ...Array.from(body.matchAll(/[;}]/g), match => match.index + 1)];
const forms = [...starts.map(at => `${body.slice(0, at)}\n;return (${body.slice(at)}\n)`), body];
const known = window.tabErrors.length;
let run, fault;
for (const form of forms) {
  const script = document.createElement("script");
  script.textContent = `document.currentScript.run = async () => {${form}\n}`;
  document.head.appendChild(script).remove();
  [fault] = window.tabErrors.splice(known);
  if ((run = script.run)) break;
}
if (!run) done({fault});
else run().then(value => ({json: JSON.stringify(value) ?? "null"})).then(done, error => done({fault: `${error}`}));
"""
_KEYS = {name.title().replace("_", ""): key for name, key in vars(Keys).items() if name.isupper()}
_KEYS["Enter"] = Keys.RETURN  # Selenium's ENTER is the keypad's

Point = tuple[float, float]


class Tab:
    def __init__(self, driver: webdriver.Remote, set_viewport: Callable[[int, int], object]) -> None:
        self.driver, self._set_viewport = driver, set_viewport
        self._last_press: tuple[Point, float] = (0, 0), -math.inf
        driver.set_script_timeout(_PATIENCE)

    def open(self, page: Path, fragment: str = "", *, width: int = 1280, height: int = 800) -> float:
        """Loads the page afresh, and returns the seconds from the start of loading until it has been drawn."""
        self.driver.get("about:blank")  # or else a change of fragment would keep the document
        self.resize(width, height)
        self.driver.get(page.resolve().as_uri() + (f"#{fragment.removeprefix('#')}" if fragment else ""))
        return self.settle() / 1000

    def resize(self, width: int, height: int) -> None:
        self._set_viewport(width, height)
        deadline = time.monotonic() + 10
        while (size := self.evaluate("[innerWidth, innerHeight]")) != [width, height]:
            if time.monotonic() > deadline:
                raise RuntimeError(f"the viewport is {size}, not {[width, height]}")
        self.settle()

    def evaluate(self, script: str) -> Any:
        """The awaited value of an expression, or of the expression that ends a `{ block }`, passed through JSON."""
        answer = self.driver.execute_async_script(f"({_WATCH})();{_EVALUATE}", script)
        if "json" not in answer:
            raise RuntimeError(f"{answer['fault']} in: {script}")
        return json.loads(answer["json"])

    def settle(self) -> float:
        return float(self.evaluate(_TWO_FRAMES))

    @contextmanager
    def _input(self) -> Iterator[Any]:
        actions = ActionBuilder(self.driver, duration=0)
        yield actions
        actions.perform()
        self.settle()

    @contextmanager
    def _pointer_at(self, x: float, y: float) -> Iterator[Any]:
        with self._input() as actions:
            yield actions.pointer_action.move_to_location(round(x), round(y))

    @contextmanager
    def _pressing_at(self, x: float, y: float) -> Iterator[Any]:
        """WebKit would count this press and a recent one nearby as a double click, so there it waits."""
        where, when = self._last_press
        if isinstance(self.driver, webdriver.WebKitGTK) and math.dist(where, (x, y)) < _DOUBLE_CLICK_PIXELS:
            time.sleep(max(0, when + _DOUBLE_CLICK_SECONDS - time.monotonic()))
        with self._pointer_at(x, y) as pointer:
            yield pointer
        self._last_press = (x, y), time.monotonic()

    def hover(self, x: float, y: float) -> None:
        with self._pointer_at(x, y):
            pass

    def click(self, x: float, y: float) -> None:
        with self._pressing_at(x, y) as pointer:
            pointer.click()

    def double_click(self, x: float, y: float) -> None:
        with self._pressing_at(x, y) as pointer:
            pointer.double_click()

    def drag(self, start: Point, end: Point) -> None:
        with self._pressing_at(*start) as pointer:
            pointer.pointer_down()
            pointer.move_to_location(round((start[0] + end[0]) / 2), round((start[1] + end[1]) / 2))
            pointer.move_to_location(round(end[0]), round(end[1]))
            pointer.pointer_up()

    def press(self, *keys: str) -> None:
        """Presses each in turn. They have the DOM's names, as in "n", "ArrowLeft" and "Shift+Tab"."""
        for chord in keys:
            held = [name if len(name) == 1 else _KEYS[name] for name in re.split(r"\+(?=.)", chord)]
            with self._input() as actions:
                for key in held:
                    actions.key_action.key_down(key)
                for key in reversed(held):
                    actions.key_action.key_up(key)

    def back(self) -> None:
        self.driver.back()
        self.settle()

    def forward(self) -> None:
        self.driver.forward()
        self.settle()

    def screenshot(self) -> bytes:
        return self.driver.get_screenshot_as_png()

    @property
    def errors(self) -> list[str]:
        """Uncaught exceptions and policy violations since `open`. WebKit's leave out those during the load."""
        return list(self.evaluate("tabErrors"))


def _paths(engine: str) -> list[str]:
    return [next(filter(None, map(shutil.which, names.split())), "") for names in _PROGRAMS[engine]]


def installed(engine: str) -> bool:
    return all(_paths(engine))


def _chromium(stack: ExitStack, environment: dict[str, str], density: int, scheme: str) -> Tab:
    driver_path, binary = _paths("chromium")
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    root = ["--no-sandbox"] * (os.geteuid() == 0)  # as root it will not start otherwise
    for flag in *_CHROMIUM_FLAGS, *root, f"--force-device-scale-factor={density}":
        options.add_argument(flag)
    service = webdriver.ChromeService(driver_path, env=environment)
    driver = stack.enter_context(webdriver.Chrome(options, service))
    call = driver.execute_cdp_cmd
    call("Page.addScriptToEvaluateOnNewDocument", {"source": f"({_WATCH})()"})
    call("Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def set_viewport(width: int, height: int) -> None:
        metrics = {"width": width, "height": height, "deviceScaleFactor": density, "mobile": False}
        call("Emulation.setDeviceMetricsOverride", metrics)

    return Tab(driver, set_viewport)


def _firefox(stack: ExitStack, environment: dict[str, str], density: int, scheme: str) -> Tab:
    driver_path, binary = _paths("firefox")
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = binary, True
    options.add_argument("--headless")
    look: dict[str, Any] = {"layout.css.devPixelsPerPx": str(density), "ui.systemUsesDarkTheme": int(scheme == "dark")}
    for name, value in (_FIREFOX_PREFERENCES | look).items():
        options.set_preference(name, value)
    service = webdriver.FirefoxService(driver_path, env=environment)
    driver = stack.enter_context(webdriver.Firefox(options, service))
    stack.callback(driver.close)  # or Selenium waits ten seconds for its WebSocket to close
    assert not isinstance(driver.command_executor, str)
    driver.command_executor.client_config.websocket_interval = 0.005  # seconds between looks for an answer
    driver.script.add_preload_script(_WATCH)
    context = driver.current_window_handle

    def set_viewport(width: int, height: int) -> None:
        driver.browsing_context.set_viewport(context=context, viewport={"width": width, "height": height})

    return Tab(driver, set_viewport)


def _webkit(stack: ExitStack, environment: dict[str, str], density: int, scheme: str) -> Tab:
    driver_path, xvfb = _paths("webkit")
    # With no window manager the focus is where X's own pointer is, and on so small a screen that is on the toolbar.
    command = [xvfb, "-displayfd", "1", "-screen", "0", "8x8x24", "-nolisten", "tcp"]
    display = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL))
    stack.callback(display.terminate)
    assert display.stdout
    style = Path(environment["XDG_CONFIG_HOME"], "gtk-3.0", "gtk.css")
    style.parent.mkdir()
    style.write_text("* { min-width: 0; padding: 0; margin: 0 }")  # or the toolbar keeps the window wider than a phone
    environment |= {
        "DISPLAY": f":{int(display.stdout.readline())}",
        "GDK_BACKEND": "x11",
        "WEBKIT_DISABLE_COMPOSITING_MODE": "1",  # it is slow without a GPU
        "GDK_SCALE": str(density),
        "GTK_THEME": f"Adwaita:{scheme}",
    }
    options = webdriver.WebKitGTKOptions()
    for flag in "--automation", "--enable-smooth-scrolling=false":
        options.add_argument(flag)
    service = webdriver.WebKitGTKService(driver_path, env=environment)
    driver = stack.enter_context(webdriver.WebKitGTK(options, service))
    toolbar = driver.execute_script("return outerHeight - innerHeight")
    return Tab(driver, lambda width, height: driver.set_window_size(width, height + toolbar))


@contextmanager
def browser(engine: str = "chromium", *, density: int = 1, scheme: str = "light") -> Iterator[Tab]:
    if not installed(engine):
        raise RuntimeError(f"{engine} needs these on PATH: {', '.join(one.split()[0] for one in _PROGRAMS[engine])}")
    start = {"chromium": _chromium, "firefox": _firefox, "webkit": _webkit}[engine]
    with TemporaryDirectory(ignore_cleanup_errors=True) as home, ExitStack() as stack:
        folders = "HOME", "TMPDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"
        yield start(stack, os.environ | dict.fromkeys(folders, home), density, scheme)
