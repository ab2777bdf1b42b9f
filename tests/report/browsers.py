"""Debian's Chromium, headless, and kept off the network."""

import os
from contextlib import contextmanager

CHROMIUM = "/usr/bin/chromium"
_NO_BACKGROUND_NETWORKING = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        # Chromium's sandbox does not start for root.
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=_NO_BACKGROUND_NETWORKING, chromium_sandbox=os.geteuid() != 0
        )
        yield browser
        browser.close()
