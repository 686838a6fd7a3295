import httpx
import pytest
from playwright.sync_api import expect

from app.web.loading import Models
from app.web.preloading import preload
from core import StudioError
from core.images import load_photo
from tests.app.servers import Server


@pytest.fixture(scope="module")
def demo(tmp_path_factory, studio):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CAPTION_STUDIO_HOME", str((folder := tmp_path_factory.mktemp("demo")) / "home"))
        running = Server(folder, "--demo", "--rate-limit", "12")
        with running:
            patch.undo()
            yield running


def test_a_demo_offers_anyone_two_tabs_and_stores_nothing(demo, visit, examples):
    stranger = {"X-Forwarded-For": "203.0.113.1"}
    page = visit(demo.url, extra_http_headers=stranger)
    expect(page.get_by_role("tab")).to_have_text(["Caption", "Compare"])
    page.locator("#caption-tab input[type=file]").set_input_files(examples["cat"])
    expect(page.locator(".viewer .words")).to_contain_text("cat")
    for path in ("owner/", "owner/review/caption?name=x", "rate/token/"):
        assert httpx.get(demo.url + path).status_code in (403, 404)
    assert httpx.get(f"{demo.url}gradio_api/info").json()["named_endpoints"] == {}
    assert not (demo.folder / "home").exists()

    for _ in range(12):
        httpx.post(f"{demo.url}gradio_api/queue/join", json={}, headers=stranger)
    page.get_by_role("button", name="Caption again").click()
    expect(page.locator("body")).to_contain_text("Over the limit of 12 requests a minute")


def test_the_rate_limit_is_for_each_address_and_a_visitor_cannot_choose_theirs(demo):
    def post(forwarded):
        return httpx.post(f"{demo.url}gradio_api/queue/join", json={}, headers={"X-Forwarded-For": forwarded})

    replies = [post(f"198.51.100.{forged}, 203.0.113.2") for forged in range(13)]
    assert [reply.status_code == 429 for reply in replies] == [False] * 12 + [True]
    assert 0 < int(replies[-1].headers["Retry-After"]) <= 60
    assert post("203.0.113.3").status_code != 429


def test_a_demo_takes_smaller_uploads(demo):
    reply = httpx.post(f"{demo.url}gradio_api/upload", files={"files": ("a.jpg", bytes(26 * 1024**2))})
    assert (reply.status_code, "25 MB" in reply.text) == (413, True)


def test_after_preloading_no_model_is_loaded_and_no_network_opened(examples, monkeypatch):
    names = ("rfnet", "recall", "cgo")  # between them, they use every encoder
    monkeypatch.setattr("app.web.preloading.catalogue", lambda: names)
    preload(models := Models("studio", "cpu"))

    def refuse(*_):
        raise StudioError("not preloaded")

    monkeypatch.setattr("app.web.loading.load", refuse)
    monkeypatch.setattr("core.runtime.onnx_runner.OnnxRunner.__init__", refuse)
    assert all(models.captioner(name).caption(examples["astronaut"]).text for name in names)
    assert models.judged("judge", load_photo(examples["astronaut"]), ["a woman"])
