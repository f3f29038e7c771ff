import shutil

import pytest

# Playwright already turns off most background traffic. With no DNS, none is left.
NO_DNS = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"  # A test may serve a page.
CHROMIUM = {"args": ["--disable-background-networking", NO_DNS]}
FIREFOX = {
    "channel": "moz-firefox",  # Drives a stock Firefox, by WebDriver BiDi.
    "firefox_user_prefs": {
        "network.dns.disabled": True,
        "network.captive-portal-service.enabled": False,
        "datareporting.policy.dataSubmissionEnabled": False,
        "toolkit.telemetry.enabled": False,
        "toolkit.telemetry.unified": False,
        "general.smoothScroll": False,
        "ui.prefersReducedMotion": 1,
        # It cannot change its theme for one page, so it runs every test in the dark one.
        "layout.css.prefers-color-scheme.content-override": 0,
    },
}
BROWSERS = {
    "chromium": (["chromium", "chromium-browser"], CHROMIUM),
    "firefox": (["firefox-esr", "firefox"], FIREFOX),
}


# Not for the session: Playwright's event loop would be in the way of other tests' own.
@pytest.fixture(scope="module", params=BROWSERS)
def browser(request):
    programs, options = BROWSERS[request.param]
    program = next(filter(None, map(shutil.which, programs)), None)
    if program is None:
        pytest.skip(f"{request.param} is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = getattr(playwright, request.param).launch(executable_path=program, **options)
        yield browser
        browser.close()


@pytest.fixture
def open_page(browser, tmp_path):
    """Opens HTML as a file. Any console error, dialog or request then fails the test."""
    faults = []
    contexts = []

    def open_page(html, width=1280, height=800, **options):
        path = tmp_path / f"page{len(contexts)}.html"
        path.write_text(html, "utf-8")
        viewport = {"width": width, "height": height}
        contexts.append(browser.new_context(viewport=viewport, offline=True, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda request: request.url != path.as_uri() and faults.append(request))
        page.goto(path.as_uri())
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def touch(browser):
    """Moves fingers over a page. Each step is a list of (x, y), one for each finger."""
    if browser.browser_type.name != "chromium":
        pytest.skip("Playwright sends touches only to Chromium")

    def touch(page, *steps):
        session = page.context.new_cdp_session(page)
        kinds = ["touchStart", *["touchMove"] * (len(steps) - 1), "touchEnd"]
        for kind, fingers in zip(kinds, [*steps, []], strict=True):
            points = [{"x": x, "y": y} for x, y in fingers]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    return touch
