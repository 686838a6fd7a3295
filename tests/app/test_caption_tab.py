"""The Caption tab, in Chromium, against the real command and the real models."""

import json
import os
import re
import socket
import threading
from urllib.parse import quote

import numpy as np
import pytest
import uvicorn
from PIL import Image
from playwright.sync_api import expect

from annotations.database import Database
from app.web.loading import Models
from app.web.server import build_app
from core.images import MAX_BYTES
from core.progress import Bar

HEAT_ON = re.compile(r"\bon\b")
# Where the painted map glows most, as shares of the photo's width and height.
GLOW = """canvas => {
    const data = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
    let best = 0;
    for (let i = 0; i < data.length; i += 4) if (data[i + 1] > data[best + 1]) best = i;
    return [(best / 4 % canvas.width) / canvas.width, Math.floor(best / 4 / canvas.width) / canvas.height];
}"""


def words(page):
    return page.locator(".word span").all_text_contents()


def finished(page):
    expect(page.locator(".viewer")).to_have_attribute("data-state", "done")
    return page


def upload(page, path):
    page.set_input_files("input[type=file]", path)
    return page


def type_sentence(page, sentence):
    page.get_by_label("Edit the sentence").fill(sentence)
    page.get_by_label("Edit the sentence").press("Enter")
    expect(page.locator(".word span")).to_have_text(sentence.split())
    finished(page)


def download(page, label):
    with page.expect_download() as event:
        page.get_by_role("button", name=label).click()
    return event.value


def test_upload_read_hover_and_download(visit, examples, studio):
    page = visit()
    page.evaluate("window.drafts = []; addEventListener('studio-message', e => drafts.push(e.detail.caption?.caption))")
    finished(upload(page, examples["coffee"]))
    caption = studio.caption(examples["coffee"])
    assert words(page) == caption.text.split()
    assert len(set(filter(None, page.evaluate("drafts")))) > 1
    expect(page.get_by_label("Edit the sentence")).to_have_value(caption.text)
    assert page.locator(".word small").first.text_content() == f"{caption.words[0].probability:.0%}"

    page.context.set_offline(True)
    pictures = []
    for kind in ("Attention", "Grounding"):
        page.get_by_role("button", name=kind, exact=True).click()
        expect(page.locator(".heat")).not_to_have_class(HEAT_ON)
        page.locator(".word").nth(1).hover()
        expect(page.locator(".heat")).to_have_class(HEAT_ON)
        pictures.append(page.locator(".heat").evaluate("canvas => canvas.toDataURL()"))
    assert pictures[0] != pictures[1]
    page.context.set_offline(False)

    saved = json.loads(download(page, "Download JSON").path().read_bytes())
    assert (saved["image"], saved["caption"]) == ("coffee.jpg", caption.text)
    assert np.allclose(saved["words"][1]["attention"], caption.words[1].attention, atol=1e-3)
    assert np.shape(saved["words"][1]["grounding"]) == (14, 14)
    for _ in range(2):
        figure = download(page, "Download figure")
        assert (figure.suggested_filename, Image.open(figure.path()).format) == ("coffee.grounding.png", "PNG")
    stored = page.evaluate("JSON.stringify([localStorage, sessionStorage])")
    assert "coffee" not in stored
    assert page.evaluate("indexedDB.databases()") == []


def test_maps_lie_on_the_upright_photo_and_the_photo_lights_its_words(visit, examples, tmp_path):
    wide = Image.new("RGB", (900, 600), "white")
    wide.paste(Image.open(examples["cat"]), (450, 0))
    wide.paste(Image.open(examples["coffee"]).resize((450, 300)), (0, 300))
    exif = Image.Exif()
    exif[0x0112] = 6
    wide.rotate(90, expand=True).save(tmp_path / "sideways.heic", exif=exif.tobytes())
    page = finished(upload(visit(), tmp_path / "sideways.heic"))
    type_sentence(page, "cat cup")
    expect(page.get_by_role("button", name="Attention", exact=True)).to_be_disabled()
    box = page.locator(".photo").bounding_box()
    assert box == page.locator(".heat").bounding_box()
    assert box["width"] / box["height"] == pytest.approx(1.5, abs=0.01)

    for index, quarter in enumerate([(True, False), (False, True)]):
        page.locator(".word").nth(index).hover()
        x, y = page.locator(".heat").evaluate(GLOW)
        assert (x > 0.5, y > 0.5) == quarter
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
        lit = page.locator(".word").evaluate_all("all => all.map(word => +word.style.getPropertyValue('--lit'))")
        assert lit[index] > 0.8 > 0.2 > lit[1 - index]


def test_keys_and_taps_choose_words_but_typing_does_not(visit):
    page = visit(has_touch=True, viewport={"width": 390, "height": 800})
    page.locator("#examples button").nth(1).tap()
    chosen = finished(page).locator(".word[aria-pressed=true] span")
    assert "cat" in " ".join(words(page))
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.locator(".word").nth(2).tap()
    expect(chosen).to_have_text(words(page)[2])
    for key, index in [("ArrowRight", 3), ("ArrowLeft", 2), ("ArrowLeft", 1)]:
        page.keyboard.press(key)
        expect(chosen).to_have_text(words(page)[index])
    page.get_by_label("Edit the sentence").press("ArrowLeft")
    expect(chosen).to_have_text(words(page)[1])


def test_webcam_and_paste(visit):
    page = visit()
    page.get_by_role("button", name="Webcam").click()
    page.get_by_role("button", name="Take the photo").click()
    assert words(finished(page))
    assert page.locator("video").evaluate("video => video.srcObject.active") is False

    for width, paste in [
        (70, lambda: page.keyboard.press("Control+V")),
        (90, page.get_by_role("button", name="Paste", exact=True).click),
    ]:
        page.evaluate(
            """async width => {
                const canvas = new OffscreenCanvas(width, 50);
                canvas.getContext("2d").fillRect(9, 9, 30, 30);
                await navigator.clipboard.write([new ClipboardItem({"image/png": await canvas.convertToBlob()})]);
            }""",
            width,
        )
        paste()
        expect(page.locator(".photo")).to_have_js_property("naturalWidth", width)


def test_text_stays_text(visit, examples, tmp_path):
    page = finished(upload(visit(), examples["cat"]))
    type_sentence(page, "<img/src=x/onerror=window.ran=1> `x` ${window.ran=1} {{value}} </script>")
    (tmp_path / "${window.ran=1}<b>.jpg").write_text("not a photo")
    expect(upload(page, tmp_path / "${window.ran=1}<b>.jpg").get_by_role("alert")).to_contain_text("not a JPEG")
    assert page.evaluate("window.ran") is None


def test_refusals_name_the_file_and_keep_the_work(visit, examples, tmp_path):
    page = finished(upload(visit(), examples["cat"]))
    before = words(page)
    (tmp_path / "heavy.jpg").touch()
    os.truncate(tmp_path / "heavy.jpg", MAX_BYTES + 2**20)
    Image.new("1", (12000, 12000)).save(tmp_path / "vast.png")
    for name, cause in [("heavy.jpg", "201 MB is over the limit"), ("vast.png", "12000 x 12000 is over the limit")]:
        expect(upload(page, tmp_path / name).get_by_role("alert")).to_contain_text(f"{name}: {cause}")
    assert words(page) == before

    page.get_by_role("button", name="Search settings").click()
    page.get_by_label("number input for Length limit").fill("1")
    page.get_by_role("button", name="Caption again").click()
    expect(page.locator(".note")).to_contain_text("Cut short")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_two_visitors_share_nothing(visit, examples):
    first, second = visit(), visit()
    finished(upload(first, examples["cat"]))
    second.get_by_role("button", name="Caption again").click()
    expect(second.get_by_role("alert")).to_have_text("Choose a photo first")
    finished(upload(second, examples["rocket"]))
    assert json.loads(download(first, "Download JSON").path().read_bytes())["image"] == "cat.jpg"


def test_the_servers_files_stay_private(visit, server, examples):
    page = visit()
    secret = server.folder / "ratings.db"
    secret.write_text("private")
    finished(upload(page, examples["cat"]))
    type_sentence(page, secret.name)
    for path in (str(secret), secret.name, __file__):
        assert page.request.get(f"{server.url}gradio_api/file={quote(path)}").status == 403
    config = page.request.get(f"{server.url}config").json()
    assert (config["max_file_size"], config["analytics_enabled"], config["run_history"]) == (MAX_BYTES, False, False)


def test_the_page_works_and_shows_progress_while_a_model_is_slow(visit, examples, studio, monkeypatch):
    arrived = threading.Event()

    def download_slowly(*_):
        with Bar(total=4, initial=1, desc="Downloading the captioner"):
            arrived.wait(120)
        return studio

    monkeypatch.setattr("app.web.loading.load", download_slowly)
    models = Models("studio", "cpu")
    models.load_in_background()
    listener = socket.create_server(("127.0.0.1", 0))
    running = uvicorn.Server(uvicorn.Config(build_app(Database(), models, "key"), timeout_graceful_shutdown=1))
    threading.Thread(target=running.run, args=[[listener]], daemon=True).start()
    try:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        waiting, typing = upload(visit(url), examples["cat"]), upload(visit(url), examples["coffee"])
        expect(waiting.locator("#loading")).to_contain_text("Downloading the captioner 25%")
        expect(typing.locator(".photo")).to_be_visible()
        type_sentence(typing, "a spoon")
        arrived.set()
        assert "cat" in " ".join(words(finished(waiting)))
        expect(waiting.locator("#loading")).to_be_hidden()
        expect(typing.locator(".word span")).to_have_text(["a", "spoon"])
    finally:
        arrived.set()
        running.should_exit = True
