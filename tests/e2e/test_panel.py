"""The panel of `harness serve` in real Chromium."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness.reports.folder import write_run
from tests.reports import runs
from tests.support.dream_story import NARROWED, dreaming, give_user_the_skill, misuse, trigger_file
from tests.support.live import fresh_home
from tests.support.panel import fill, run_id, serve
from tests.support.quiz import MODEL

pytestmark = pytest.mark.e2e

LONG_MARKUP = f"<img src=/x onerror=alert(1)>{'W' * 80}"
LOOKS = [
    {"viewport": {"width": 1280, "height": 800}, "color_scheme": "light", "locale": "zh-CN"},
    {"viewport": {"width": 360, "height": 700}, "color_scheme": "dark", "locale": "en-GB"},
]
GROUND = {"light": "rgb(255, 255, 255)", "dark": "rgb(13, 17, 23)"}
TRY_TO_READ = "url => fetch(url).then(answer => answer.text(), () => 'refused')"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    return fresh_home(tmp_path / "home", monkeypatch)


@pytest.fixture
def other_site(tmp_path):
    """The test's own, on another port."""
    (folder := tmp_path / "site").mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def watched(browser, panel, troubles, **options):
    """A tab that may log nothing, and ask nobody but the panel."""
    page = browser.new_page(**options)
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("console", lambda message: troubles.append(message.text))
    page.on("request", lambda asked: asked.url.startswith(panel.url) or troubles.append(asked.url))
    return page


def test_every_page_fits_in_both_themes_and_languages_and_a_report_works(browser, project):
    paths, troubles = fill(project, tail=LONG_MARKUP, loop={"autonomy": "off"}), []
    result, trials = runs.city_run()
    write_run(project.root / "reports" / run_id(9), result, trials)
    with serve(project) as (panel, _):
        for look in LOOKS:
            page = watched(browser, panel, troubles, **look)
            for path in paths:
                assert page.goto(panel.url + path).status == 200
                page.wait_for_selector("meta[http-equiv]", state="detached")
                page.wait_for_load_state()
                page.locator("details").evaluate_all("all => all.forEach(d => d.open = true)")
                width, ground, images, language = page.evaluate(
                    "[document.documentElement.scrollWidth, getComputedStyle(document.body)"
                    ".backgroundColor, document.images.length, document.documentElement.lang]"
                )
                assert width <= look["viewport"]["width"], path
                assert (ground, images) == (GROUND[look["color_scheme"]], 0)
                assert language[:2] == look["locale"][:2]

        page.click("text=中文")
        page.click(".sections >> text=探测")
        page.click("td a >> nth=0")
        page.select_option("#outcome", "fixed")
        assert page.locator(".task").count() == 12
        assert troubles == []
        assert page.evaluate("origin") == "null"
        assert page.evaluate(TRY_TO_READ, f"{panel.url}/skills/dreams") == "refused"


def test_from_a_wrong_call_to_a_dream_and_back(browser, project, model, home, other_site):
    model.script, path = dreaming(), give_user_the_skill(home, trigger_file())
    original, troubles = path.read_bytes(), []
    settings = {"enabled": True, "model": MODEL, "dream": {"auto_apply": True, "enabled": False}}
    with ThreadPoolExecutor() as threads:  # Playwright has this thread's event loop.
        threads.submit(misuse, project.write("probe.yaml", {"skills": settings})).result()
    with serve(project) as (panel, _):
        page = watched(browser, panel, troubles)
        page.goto(f"{panel.url}/skills/calls")
        assert not page.is_visible("text=PDF forms only")
        page.click("summary")
        assert page.is_visible("text=PDF forms only")
        assert page.locator("details h3").all_inner_texts() == ["Prediction", "Trace", "Judgement"]

        page.click("text=Dream journal")
        page.click("text=Dream now")
        page.wait_for_selector("button[name=edit]", timeout=180_000)
        page.wait_for_selector("meta[http-equiv]", state="detached")
        assert NARROWED in page.inner_text("ins") and NARROWED in path.read_text()
        assert panel.get(page.get_attribute(".edit a", "href")).status == 200

        # Even with the panel's own form, token and all, another origin changes nothing.
        form = page.locator(".edit form").evaluate("form => form.outerHTML")
        stranger = browser.new_page()
        stranger.goto(other_site)
        assert stranger.evaluate(TRY_TO_READ, f"{panel.url}/skills/dreams") == "refused"
        stranger.set_content(f'<base href="{panel.url}">{form}<iframe src="{panel.url}/"></iframe>')
        assert "Overview" not in stranger.frames[1].content()
        with stranger.expect_response("**/revert") as refused:
            stranger.click("button")
        assert refused.value.status == 403 and NARROWED in path.read_text()

        page.click("button[name=edit]")
        page.wait_for_selector(".badge >> text=reverted")
        assert path.read_bytes() == original and troubles == []
