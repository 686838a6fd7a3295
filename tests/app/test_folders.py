import json
import shutil
import zipfile

import pytest
from playwright.sync_api import expect

from annotations.reviews import Review
from app.folders import unpacking
from app.folders.captioning import FolderJob, delete_review
from app.folders.reviewing import review_run
from app.folders.unpacking import unpack
from core import Decoding, PhotoError, Steering, StudioError, load
from core.paths import data_folder
from core.progress import untracked
from core.runs.plan import Run
from core.runs.run import caption_files

RUNS = {
    "run.jsonl": '{"image": "in/cat.jpg", "caption": "A cat"}\n{"image": "in/coffee.jpg", "caption": "A red bus"}\n',
    "run.json": '[{"image_id": "cat", "caption": "A cat"}, {"image_id": "coffee", "caption": "A red bus"}]',
    "run.txt": "in/cat.jpg\tA cat\r\n\r\nin/coffee.jpg\tA red bus\r\n",
    "run.tsv": '"in/cat.jpg"\t"A cat"\nin/coffee.jpg\t"A red bus"\n',
    "captions": "in/cat.jpg\tA cat\rin/coffee.jpg\tA red bus",
    "run.csv": "Holiday\nImage;Caption\ncat.jpg;A cat\nCOFFEE.JPG;A red bus\n",
    "": "",
}


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def files_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def folder(tmp_path, examples):
    (tmp_path / "in").mkdir()
    for name in ("cat", "coffee"):
        shutil.copy(examples[name], tmp_path / "in")
    return tmp_path / "in"


def test_a_zip_gives_only_its_photos_and_all_stay_inside_the_folder(tmp_path):
    names = [
        "a/1.JPG",
        "b\\1.jpg",
        "../../up.png",
        "/root.png",
        "C:\\d.png",
        "notes.txt",
        "__MACOSX/a/._1.JPG",
        "x.jpg/",
    ]
    unpack([zipped(tmp_path / "all.ZIP", dict.fromkeys(names, ""))], tmp_path / "to" / "here", untracked)
    assert files_in(tmp_path / "to") == [
        f"here/{name}" for name in ("a/1.JPG", "b/1.jpg", "d.png", "root.png", "up.png")
    ]


def test_a_bad_or_huge_zip_is_refused_before_anything_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr(unpacking, "MAX_UNPACKED_BYTES", 1000)
    (tmp_path / "cut.zip").write_bytes(zipped(tmp_path / "whole.zip", {"a.jpg": ""}).read_bytes()[:40])
    for path, cause in (
        (tmp_path / "cut.zip", "cut.zip: not a readable zip file"),
        (zipped(tmp_path / "bomb.zip", {"a.jpg": "0" * 600, "b.jpg": "0" * 600}), "bomb.zip: over the limit"),
        (zipped(tmp_path / "twins.zip", {"a.jpg": "", "../A.jpg": ""}), "Two photos are called a.jpg"),
    ):
        with pytest.raises(PhotoError, match=cause):
            unpack([path], tmp_path / "to", untracked)
    assert not (tmp_path / "to").exists()


@pytest.mark.parametrize("name", RUNS)
def test_a_run_in_any_format_is_put_worst_first(name, folder, home_database, monkeypatch):
    (folder / "cat.txt").write_text("A cat\n")
    (folder / "coffee.TXT").write_text("A red bus\n")
    if results := name and folder.with_name(name):
        results.write_text(RUNS[name])
    review_run(home_database, f"format {name}", results or None, folder, "judge", "cpu", untracked)
    review = Review(home_database, f"format {name}")
    assert [review.view(place)["caption"] for place in (0, 1)] == ["A red bus", "A cat"]
    assert review.file(0) == folder / "coffee.jpg"


@pytest.mark.parametrize("form", ["text", "jsonl", "coco", "sidecar"])
def test_a_runs_flags_reach_its_review_apart_from_the_caption(form, folder, home_database):
    results = None if form == "sidecar" else folder.with_name("run.txt" if form == "text" else "run.json")
    run = Run([str(folder)], "show-tell", format=form, output=results, device="cpu", decoding=Decoding(max_tokens=2))
    caption_files(run, pytest.fail)
    review_run(home_database, f"flags {form}", results, folder, "judge", "cpu", untracked)
    rows = Review(home_database, f"flags {form}").rows()
    assert [(len(row.caption.split()), row.flags) for row in rows] == [(2, " [truncated]")] * 2


def test_a_steered_folders_review_says_what_was_not_seen(folder, home_database):
    job = FolderJob("steered", [], folder, Steering(["cat", "giraffe"]), "judge")
    job.run(home_database, load("studio", "cpu"), untracked)
    flags = [row.flags for row in Review(home_database, "steered").rows()]
    assert flags == [" [not seen: giraffe]", " [not seen: cat, giraffe]"]


def test_a_cancelled_folder_continues_and_its_uploads_go_with_its_review(folder, home_database):
    asked = []

    def cancelling(steps, total, description):
        asked.append((description, total))
        for done, step in enumerate(steps):
            if (description, done) == ("Captioning", 1):
                raise StudioError("Cancelled")
            yield step

    job, captioner = FolderJob("twice", sorted(folder.iterdir()), None, Steering(), "judge"), load("show-tell", "cpu")
    with pytest.raises(StudioError, match="Cancelled"):
        job.run(home_database, captioner, cancelling)
    job.run(home_database, captioner, cancelling)
    assert asked == [("Captioning", 2), ("Judging", 2)]
    review = Review(home_database, "twice")
    assert [row.image for row in review.rows()] == ["cat.jpg", "coffee.jpg"]
    kept = review.file(0)
    assert kept.is_relative_to(data_folder())
    delete_review(home_database, "twice")
    assert (kept.exists(), len(files_in(folder))) == (False, 2)


def test_a_zip_is_captioned_corrected_by_keyboard_and_exported(visit, server, examples, tmp_path):
    photos = {f"{folder}/<b>.jpg": examples[name].read_bytes() for folder, name in (("a", "cat"), ("b", "coffee"))}
    page = visit(server.owner_url)
    page.get_by_role("tab", name="Folders").click()
    form, about, box = page.locator("#caption-folder"), page.locator(".review .about"), page.locator(".review textarea")
    form.locator("input[type=file]").set_input_files(zipped(tmp_path / "trip.zip", photos | {"bad.jpg": "no"}))
    expect(form.locator(".file-preview")).to_be_visible()
    with page.expect_file_chooser():
        form.get_by_role("button", name="add more").press("Enter")
    form.get_by_role("button", name="Caption them all").click()
    expect(form).to_contain_text("Captioning - ")
    expect(form.locator(".notice")).to_contain_text("bad.jpg: not a JPEG")
    expect(about).to_contain_text("/<b>.jpg")
    expect(box).to_be_focused()
    page.wait_for_function("document.querySelector('.review img').naturalWidth > 0")

    first = box.input_value()
    page.keyboard.type(" ${window.ran=1}\n")
    expect(about).to_contain_text("2 of 2")
    second = box.input_value()
    page.keyboard.type(" too")
    page.keyboard.press("ArrowUp")  # leaving an edit saves it
    expect(page.locator(".review .original")).to_have_text(f"The model wrote: {first}")
    expect(page.locator(".review .checked")).to_have_text("All checked")
    with page.expect_download() as download:
        page.get_by_role("link", name="JSON Lines").click()
    rows = [*map(json.loads, download.value.path().read_text().splitlines())]
    assert [row["image"] for row in rows] == [*photos]
    assert {row["caption"] for row in rows} == {f"{first} ${{window.ran=1}}", f"{second} too"}
    assert "cat" in rows[0]["caption"]

    page.route("**/review/caption?*", lambda route: route.abort())
    box.focus()
    page.keyboard.type("!\n")
    expect(page.locator(".review [role=alert]")).to_contain_text("Not saved")
    assert box.input_value().endswith("!")
