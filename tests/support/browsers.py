"""Chromium and Firefox under Playwright, each able to reach loopback alone."""

import os
from contextlib import contextmanager

from pytest_retort.scoring.checks.fixtures.browser import FLAGS, find_browser
from tests.support.hermetic import refusing_url
from tests.support.programs import TOOLS, missing, need

FIREFOX = TOOLS / "firefox" / "bin" / "FirefoxApp" / "firefox"
AXE = TOOLS / "axe" / "node_modules" / "axe-core" / "axe.min.js"
FIREFOX_SETTINGS = {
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


@contextmanager
def started(name, home):
    """Firefox is the stock one, over WebDriver BiDi."""
    from playwright.sync_api import sync_playwright

    if name == "chromium":
        need("chromium")
    elif not FIREFOX.exists():
        missing("Firefox is not installed: run scripts/install-page-tools")
    env = {"HOME": str(home), "PATH": os.environ["PATH"], "MOZ_CRASHREPORTER_DISABLE": "1"}
    with sync_playwright() as playwright:
        if name == "chromium":
            browser = playwright.chromium.launch(
                executable_path=find_browser(), args=FLAGS, env=env
            )
        else:
            port = int(refusing_url().rpartition(":")[2])
            ports = {f"network.proxy.{kind}_port": port for kind in ("http", "ssl")}
            browser = playwright.firefox.launch(
                channel="moz-firefox",
                executable_path=FIREFOX,
                firefox_user_prefs=FIREFOX_SETTINGS | ports,
                env=env,
            )
        yield browser
        browser.close()


def accessibility_faults(page):
    """By axe: WCAG 2.2 A and AA, and its best practices."""
    if not AXE.exists():
        missing("axe-core is not installed: run scripts/install-page-tools")
    if not page.evaluate("() => 'axe' in window"):
        page.evaluate(f"() => {{ {AXE.read_text()} }}")
    found = page.evaluate(
        "() => axe.run({resultTypes: ['violations'], rules: {'target-size': {enabled: true}}})"
        ".then(result => result.violations)"
    )
    return [(each["id"], each["nodes"][0]["html"][:200]) for each in found]
