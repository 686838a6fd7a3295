"""Heads that learn from other things than captioned photos, from users' files to a card."""

import json
import shutil
from dataclasses import replace

import pytest

from core import StudioError, load
from core.papers.japanese import japanese_captions
from core.papers.show_adapt_tell_lessons import two_domains
from core.papers.unsupervised_lessons import photos_and_corpus
from core.paths import SHIPPED_CHECKPOINTS
from core.training.job import TrainingJob, run_training
from tests.core.test_datasets import ENTITY, flickr, write

CAPTIONS = {"1_cat.jpg": "a cat sleeps", "2_rocket.jpg": "the tall rocket", "3_coffee.jpg": "two cups stand"}
JAPANESE = ["猫が眠っている", "高いロケット", "コップが二つある"]


@pytest.fixture
def job(tmp_path, examples):
    dataset = flickr(tmp_path / "flickr", CAPTIONS)
    write(dataset, {"Flickr8k_text/Flickr_8k.devImages.txt": ""})
    (photos := dataset / "Flicker8k_Dataset").mkdir()
    for name, caption in CAPTIONS.items():
        shutil.copy(examples[name[2:-4]], photos / name)
        write(dataset, {f"Sentences/{name[0]}.txt": f"[/EN#5/other {caption}]", f"Annotations/{name[0]}.xml": ENTITY})
    rows = "\n".join(f"{name},{caption}" for name, caption in zip(CAPTIONS, JAPANESE, strict=True))
    poems = "a cat sleeps\nin the sun\nall day\n\ntall rocket\nrises to\nthe moon\n\ncups of tea\nstand and\nsteam"
    write(tmp_path, {"sentences.txt": "a cat naps\ntwo cups\n", "poems.txt": poems, "ja.csv": f"image,caption\n{rows}"})
    return TrainingJob("", (dataset,), tmp_path / "out", epochs=2, device="cpu")


@pytest.mark.parametrize("model", ["unsupervised", "show-adapt-tell", "densecap", "paragraph", "poetry", "japanese"])
def test_each_trains_from_a_users_files_and_captions(model, job, tmp_path, examples):
    photos, sentences = job.data[0] / "Flicker8k_Dataset", (tmp_path / "sentences.txt",)
    (photos / "captions.txt").write_bytes(b"\0 never opened")
    options = {
        "unsupervised": {"data": (photos,), "text": sentences},
        "show-adapt-tell": {"data": (*job.data, photos), "text": sentences},
        "paragraph": {"text": sentences},
        "poetry": {"text": (tmp_path / "poems.txt",)},
        "japanese": {"captions": (tmp_path / "ja.csv",), "epochs": 40},
    }
    run_training(replace(job, model=model, **options.get(model, {})))
    caption = load(job.output, "cpu").caption(examples["cat"])
    assert caption.text == JAPANESE[0] if model == "japanese" else caption.words
    assert ("model-labelled." in (job.output / "README.md").read_text(encoding="utf-8")) == (model == "poetry")


def test_the_targets_pairing_makes_no_difference(job, tmp_path):
    job = replace(job, data=(*job.data, target := shutil.copytree(job.data[0], tmp_path / "target")))
    sources = two_domains(job)
    flickr(target, dict(zip(CAPTIONS, reversed(CAPTIONS.values()), strict=True)))
    shuffled = two_domains(job)
    assert sources.texts == shuffled.texts == sorted(CAPTIONS.values())
    assert [own.captions for own in sources.samples] == [own.captions for own in shuffled.samples]
    assert [(own.captions, own.boxes, own.regions) for own in sources.samples[3:]] == [((), {}, ())] * 3


def test_no_caption_of_an_unsupervised_photo_is_in_its_corpus(job):
    sources = photos_and_corpus(replace(job, text=job.data, max_photos=2))
    assert sources.texts == [text for name, text in CAPTIONS.items() if name not in {own.id for own in sources.samples}]
    assert len(sources.texts) == 1


def test_japanese_captions_of_other_splits_are_not_learned(job, tmp_path):
    rows = [
        {"image": "1_cat.jpg", "caption": "寝る猫だ"},
        {"image": "9.jpg", "caption": "テスト"},
        {"caption": "写真なし"},
    ]
    write(tmp_path, {"human.jsonl": "\n".join(map(json.dumps, rows))})
    sources = japanese_captions(replace(job, captions=(tmp_path / "ja.csv", tmp_path / "human.jsonl")))
    assert set(sources.all_text()) == {*JAPANESE, "寝る猫だ", "写真なし"}


def test_what_a_job_lacks_is_named(job, tmp_path):
    shared, poems = SHIPPED_CHECKPOINTS / "basis", (tmp_path / "poems.txt",)
    plain = write(tmp_path / "plain", {"a.jpg": "", "a.txt": "a cat", "b.jpg": "", "b.txt": "a dog"})
    faults = [
        ("show-adapt-tell", "takes --data twice", {}),
        ("unsupervised", "Give them with --text", {}),
        ("unsupervised", "Every sentence is a caption of one of the photos", {"text": job.data}),
        ("unsupervised", "cannot use --reward", {"reward": "cider"}),
        ("densecap", "learns from boxes with phrases", {"data": (plain,)}),
        ("poetry", "needs poems of several lines", {"text": (tmp_path / "sentences.txt",)}),
        ("poetry", "not made from poems", {"text": poems, "basis": shared}),
        ("japanese", "not Japanese", {}),
        ("japanese", "No row of --captions", {"captions": poems}),
        ("japanese", "lacks most of these words", {"captions": (tmp_path / "ja.csv",), "basis": shared}),
    ]
    for model, cause, change in faults:
        with pytest.raises(StudioError, match=cause):
            run_training(replace(job, model=model, **change))
