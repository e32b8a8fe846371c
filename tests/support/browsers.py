"""Chromium and Firefox under Selenium, since Playwright cannot drive a stock Firefox.

Each can reach loopback alone, and no driver is looked for or downloaded.
"""

import os
import shutil

from selenium import webdriver
from selenium.common import StaleElementReferenceException
from selenium.webdriver.common.actions import interaction
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.support.ui import Select, WebDriverWait

from pytest_retort.scoring.checks.fixtures.browser import FLAGS
from tests.support.hermetic import refusing_url
from tests.support.programs import TOOLS, missing, need

FIREFOX = TOOLS / "firefox" / "bin"
AXE = TOOLS / "axe" / "node_modules" / "axe-core" / "axe.min.js"
QUIET_CHROMIUM = ("--disable-background-networking", "--disable-component-update", "--disable-sync")
QUIET_FIREFOX = {
    "app.update.enabled": False,
    "app.normandy.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "toolkit.telemetry.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 1,  # what is left goes to a port of ours at which nothing listens
    "network.proxy.http": "127.0.0.1",
    "network.proxy.ssl": "127.0.0.1",
    "network.proxy.failover_direct": False,
    "network.proxy.allow_bypass": False,
}
WATCH = """() => {
  window.trouble = [];
  addEventListener("error", (event) => trouble.push(event.message));
  addEventListener("unhandledrejection", (event) => trouble.push(String(event.reason)));
  addEventListener("securitypolicyviolation", (event) => trouble.push(event.blockedURI));
}"""


def _chromium(scheme, env):
    need("chromium", "chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location, options.enable_bidi = shutil.which("chromium"), True
    colours = f"--blink-settings=preferredColorScheme={int(scheme == 'light')}"
    as_root = ["--no-sandbox"] * (os.geteuid() == 0)
    for flag in ("--headless", colours, *FLAGS, *QUIET_CHROMIUM, *as_root):
        options.add_argument(flag)
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"), env=env))


def _firefox(scheme, env):
    if not (FIREFOX / "geckodriver").exists():
        missing("Firefox is not installed: run scripts/install-page-tools")
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = str(FIREFOX / "FirefoxApp" / "firefox"), True
    options.add_argument("-headless")
    port = int(refusing_url().rpartition(":")[2])
    settings = {f"network.proxy.{kind}_port": port for kind in ("http", "ssl")}
    settings["layout.css.prefers-color-scheme.content-override"] = int(scheme == "light")
    for name, value in (QUIET_FIREFOX | settings).items():
        options.set_preference(name, value)
    service = webdriver.FirefoxService(str(FIREFOX / "geckodriver"), env=env)
    return webdriver.Firefox(options, service)


class Browser:
    def __init__(self, name, scheme, width, home):
        env = {"HOME": str(home), "PATH": os.environ["PATH"], "MOZ_CRASHREPORTER_DISABLE": "1"}
        self.driver = {"chromium": _chromium, "firefox": _firefox}[name](scheme, env)
        self.scheme, self.width = scheme, width
        self.driver.script.pin(WATCH)
        self.resize(width)

    def resize(self, width, height=800):
        size, tab = {"width": width, "height": height}, self.driver.current_window_handle
        self.driver.browsing_context.set_viewport(context=tab, viewport=size)

    def open(self, url):
        self.driver.get("about:blank")
        self.driver.get(url)

    def js(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def until(self, condition):
        wait = WebDriverWait(self.driver, 40, 0.05, [StaleElementReferenceException])
        return wait.until(lambda _: condition())

    def shown(self, selector):
        script = "[...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility())"
        return self.js(script, selector)

    def find(self, selector, text=""):
        """The first that is shown and has the text, once there is one, scrolled into view."""
        script = """[...document.querySelectorAll(arguments[0])]
            .find(e => e.checkVisibility() && e.textContent.includes(arguments[1]))"""
        found = self.until(lambda: self.js(script, selector, text))
        self.js("arguments[0].scrollIntoView({block: 'center', inline: 'center'})", found)
        return found

    def texts(self, selector):
        return self.js("arguments[0].map(e => e.textContent.trim())", self.shown(selector))

    def choose(self, selector, value):
        Select(self.find(selector)).select_by_value(value)

    def type(self, selector, text):
        box = self.find(selector)
        self.js("arguments[0].select()", box)
        self.js("arguments[0].focus()", box)
        self.press(text)

    def press(self, *keys):
        webdriver.ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def tap(self, element):
        finger = PointerInput(interaction.POINTER_TOUCH, "finger")
        actions = ActionBuilder(self.driver, mouse=finger, duration=0)
        actions.pointer_action.move_to(element).pointer_down().pointer_up()
        actions.perform()

    def accessibility_faults(self):
        """By axe: WCAG 2.2 A and AA, and its best practices."""
        if not AXE.exists():
            missing("axe-core is not installed: run scripts/install-page-tools")
        if not self.js("'axe' in window"):
            self.driver.execute_script(AXE.read_text())
        rules = {"resultTypes": ["violations"], "rules": {"target-size": {"enabled": True}}}
        self.driver.set_script_timeout(120)
        found = self.js("axe.run(arguments[0]).then(result => result.violations)", rules)
        return [(each["id"], each["nodes"][0]["html"][:200]) for each in found]
