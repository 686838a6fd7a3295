import json
import os
import shutil
from pathlib import Path
from zipfile import ZipFile

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider as TheirCider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge

from core.datasets.judgments import crowd_judgments, expert_judgments
from core.errors import DatasetError, MetricError
from core.grammar.tokens import metric_tokens
from core.metrics import java, meteor, spice
from core.metrics.bleu import bleu
from core.metrics.cider import Cider
from core.metrics.corpus import Corpus
from core.metrics.diversity import mutual_bleu
from core.metrics.rouge import rouge_l
from core.metrics.scene_graph import facts, scene_graph
from core.scoring.correlation import agreement
from core.scoring.evaluation import evaluate
from core.scoring.pairing import Pairing, pair_files
from core.scoring.text import as_text
from core.scoring.variety import variety

words = st.sampled_from(["a", "dog", "cat", "runs", "on", "grass"])
photos = st.tuples(
    st.lists(words, max_size=12).map(" ".join),
    st.lists(st.lists(words, min_size=1, max_size=12).map(" ".join), min_size=1, max_size=4),
)
REFERENCES = [
    ["a brown dog runs on the grass", "the puppy is running"],
    ["a man rides a horse"],
    ["a red bus"],
    ["rain"],
]
CAPTIONS = ["a dog is running on a lawn", "a man rides a horse", "bus red the", ""]


def pairing(references=REFERENCES, **systems):
    return Pairing(list(range(len(references))), [], references, systems or {"ours": CAPTIONS}, [])


def as_theirs(captions, references):
    return dict(enumerate(references)), {photo: [caption] for photo, caption in enumerate(captions)}


def assert_equal(ours, overall, per_caption):
    assert ours.overall == pytest.approx(overall, rel=1e-9, abs=1e-30)
    assert ours.per_caption.tolist() == pytest.approx(list(per_caption), rel=1e-9, abs=1e-30)


@given(st.lists(photos, min_size=2, max_size=5))
def test_bleu_rouge_and_cider_are_pycocoevalcaps(rows):
    captions, references = zip(*rows, strict=True)
    corpus, theirs = Corpus.from_text(captions, references), as_theirs(captions, references)
    for order, expected in enumerate(zip(*Bleu(4).compute_score(*theirs, verbose=0), strict=True), 1):
        assert_equal(bleu(corpus, order), *expected)
    assert_equal(rouge_l(corpus), *Rouge().compute_score(*theirs))
    assert_equal(Cider.of_corpus(corpus)(corpus), *TheirCider().compute_score(*theirs))


def test_meteor_is_pycocoevalcaps_in_any_locale_and_whatever_the_separators(program, monkeypatch):
    program("java")
    overall, per_caption = Meteor().compute_score(*as_theirs(CAPTIONS, REFERENCES))
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Duser.language=de -Duser.country=DE")
    captions = [CAPTIONS[0].replace(" is ", "\r\nis\u2028"), *CAPTIONS[1:], "a ||| b\nSCORE", "snow"]
    scores = meteor.meteor(Corpus.from_text(captions, [*REFERENCES, ["c ||| d\r"], ["snow"]]))
    assert scores.per_caption[[0, 1, 2, 3, 5]] == pytest.approx([*per_caption, 1])
    assert scores.pool(scores.statistics[:4].sum(axis=0)) == pytest.approx(overall)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (None, "needs Java"),
        ("echo no heap >&2; exit 1", "failed: no heap"),
        ("echo 1,5", "cannot be read"),
        ("sleep", "no answer"),
    ],
)
def test_a_metric_that_cannot_run_says_why_and_the_others_finish(tmp_path, monkeypatch, script, cause):
    if script:
        (tmp_path / "java").write_text(f"#!/bin/sh\n{script.replace('sleep', f'exec {shutil.which(script)} 60')}\n")
        (tmp_path / "java").chmod(0o755)
    monkeypatch.setenv("PATH", os.fspath(tmp_path))
    monkeypatch.setattr(java, "SECONDS_TO_START", 1)
    children = psutil.Process().children()
    found = evaluate(pairing(), ["meteor", "bleu-1"])
    assert (list(found.to_json()["scores"]), cause in found.failures[0]) == (["bleu-1"], True)
    assert set(psutil.Process().children()) <= set(children)


@pytest.fixture
def parser_archive(tmp_path, monkeypatch):
    """Laid out as Stanford's is, with nothing in its jars."""
    monkeypatch.setenv("CAPTION_STUDIO_CACHE", str(tmp_path))
    with ZipFile(path := tmp_path / "stanford-corenlp-full-2015-12-09.zip", "w") as archive:
        for name in ("stanford-corenlp-3.6.0.jar", "stanford-corenlp-3.6.0-models.jar"):
            archive.writestr(f"{path.stem}/{name}", "")
    monkeypatch.setattr(spice, "PARSER_URL", path.as_uri())


def test_spice_downloads_only_when_asked_and_says_why_its_program_fails(parser_archive, program):
    program("java")
    assert "--fetch-spice" in evaluate(pairing(), ["spice"]).failures[0]
    spice.fetch_parser()
    found = evaluate(pairing(), ["spice", "rouge-l"])
    assert list(found.to_json()["scores"]) == ["rouge-l"]
    assert "NoClassDefFoundError: edu/stanford/nlp" in found.failures[0]


def test_spices_answers_go_to_their_own_captions(parser_archive, monkeypatch):
    def answer(metric, arguments, seconds):
        given, _, answers = map(Path, arguments[-3:])
        rows = json.loads(given.read_text())[::-1]
        scores = [{"image_id": row["image_id"], "scores": {"All": {"f": row["test"] in row["refs"]}}} for row in rows]
        answers.write_text(json.dumps(scores))

    spice.fetch_parser()
    monkeypatch.setattr(spice, "run_java", answer)
    assert spice.spice(Corpus.from_text(CAPTIONS, REFERENCES)).per_caption.tolist() == [0, 1, 0, 0]


def test_chair_counts_mentions_and_captions_with_recall_beside_it(tmp_path):
    images = [{"id": n, "file_name": f"{n:012}.jpg", "width": 9, "height": 9} for n in (1, 2)]
    categories = [{"id": n, "name": name} for n, name in enumerate(["dog", "hot dog", "person", "bus"])]
    boxes = [{"image_id": image, "category_id": 3, "bbox": [0, 0, 1, 1]} for image in (1, 2)]
    instances = tmp_path / "instances.json"
    instances.write_text(json.dumps({"images": images, "categories": categories, "annotations": boxes}))
    captions = {"ours": ["a puppy and two dogs near a man", "a hot dog"]}
    paired = Pairing([1, 2], ["1", "2"], [["a person with a hot dog"]] * 2, captions, [])
    assert "--instances" in evaluate(paired, ["chair-s"]).failures[0]
    with pytest.raises(DatasetError, match=r"synonyms\.txt"):
        paired.with_objects(instances)
    (tmp_path / "synonyms.txt").write_text("dog, puppy\nperson, man")
    scores = evaluate(paired.with_objects(instances), ["chair-s", "chair-i", "object-recall"]).to_json()["scores"]
    assert scores == pytest.approx({"chair-s": 1 / 2, "chair-i": 2 / 4, "object-recall": 2 / 6})


def test_diversity_is_by_photo(tmp_path):
    (results := tmp_path / "results.csv").write_text("image,caption\n1,a dog\n1,A dog.\n2,a cat\n2,the red cat")
    (training := tmp_path / "training.csv").write_text("image,caption\n9,A cat!")
    found = {name: figure.value for name, figure in variety(results, training).items() if name != "mbleu-4"}
    assert found == pytest.approx({"distinct": 0.75, "div-1": 0.65, "div-2": 0.425, "novel": 0.75})
    with pytest.raises(DatasetError, match="unlike 9"):
        variety(training)


def test_cider_on_one_photo_takes_stored_frequencies_and_says_so():
    alone = evaluate(pairing(REFERENCES[1:2], ours=CAPTIONS[1:2]), ["cider"]).to_json()
    batch = evaluate(pairing(), ["cider"]).to_json(per_caption=True)
    assert alone["scores"]["cider"] == pytest.approx(10) == batch["captions"][1]["cider"]
    assert "cider-frequencies:stored" in alone["signature"]
    assert "cider-frequencies:scored-set" in evaluate(pairing(REFERENCES * 3, ours=CAPTIONS * 3)).signature


def test_a_system_against_itself_gets_p_1_and_a_better_one_a_small_p():
    perfect = [own[0] for own in REFERENCES]
    found = evaluate(pairing(REFERENCES * 10, base=CAPTIONS * 10, twin=CAPTIONS * 10, better=perfect * 10))
    assert {figure.p for figure in found.systems["twin"].values()} == {1}
    assert all(figure.p < 0.01 for figure in found.systems["better"].values())
    assert all(figure.low < figure.score < figure.high for figure in found.systems["base"].values())
    assert "x100" in as_text(found)
    assert "scale:pycocoevalcap" in found.signature


def test_an_accent_counts_the_same_however_it_is_encoded():
    assert metric_tokens("a cafe\u0301") == ["a", "caf\u00e9"]


def test_an_unknown_metric_gets_the_choices():
    with pytest.raises(MetricError, match="Choose from: bleu-1"):
        evaluate(pairing(), ["blue"])


def test_mutual_bleu_runs_from_all_different_to_all_alike():
    assert mutual_bleu(["a b c d", "e f g h"]) == pytest.approx(0, abs=1e-9)
    assert mutual_bleu(["a b c d"] * 3) == pytest.approx(1)


def test_a_scene_graph_has_objects_attributes_and_relations():
    assert facts(metric_tokens("A group of young men are riding two horses in front of a house")) == {
        *(("man",), ("horse",), ("house",), ("man", "young"), ("horse", "two")),
        *(("man", "ride", "horse"), ("horse", "in", "house")),
    }
    corpus = Corpus.from_text(["a dog sleeps", "the black dogs", ""], [["a black dog", "a sleeping cat"]] * 3)
    assert scene_graph(corpus).per_caption.argsort().tolist() == [2, 0, 1]


def test_flickr8ks_protocol_flattens_the_experts_and_drops_own_captions(tmp_path):
    for name, text in {
        "Flickr8k.token.txt": "a.jpg#0\ta dog runs\na.jpg#1\ta puppy\nb.jpg#0\ta cat sits\nb.jpg#1\ta dog runs off",
        "Flickr_8k.testImages.txt": "a.jpg\nb.jpg",
        "ExpertAnnotations.txt": "a.jpg\ta.jpg#0\t4\t4\t4\na.jpg\tb.jpg#0\t1\t1\t2\na.jpg\tb.jpg#1\t3\t3\t4",
        "CrowdFlowerAnnotations.txt": "a.jpg\ta.jpg#0\t1\t3\t0\na.jpg\tb.jpg#0\t0\t0\t3",
    }.items():
        (tmp_path / name).write_text(text)
    experts = expert_judgments(tmp_path)
    assert [row.score for row in experts] == [1, 1, 2, 3, 3, 4]
    assert [(row.caption, row.score) for row in crowd_judgments(tmp_path)] == [("a dog runs", 1), ("a cat sits", 0)]
    assert {row.references for row in crowd_judgments(tmp_path)} == {("a puppy",)}
    assert agreement(experts, ["bleu-1"], "b")["bleu-1"].value == pytest.approx(9 / (9 * 13) ** 0.5)


@pytest.fixture
def paired(tmp_path):
    images = [{"id": number, "file_name": f"photo{number}.jpg"} for number in (7, 8, 9)]
    annotations = [{"image_id": image["id"], "caption": f"number {image['id']}"} for image in images]
    (tmp_path / "references.json").write_text(json.dumps({"images": images, "annotations": annotations}))

    def pair(*contents):
        paths = [tmp_path / f"system{index}.txt" for index in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_text(content)
        return pair_files(paths, tmp_path / "references.json")

    return pair


@pytest.mark.parametrize(
    ("content", "image_id"),
    [
        ('[{"image_id": 8, "caption": "x"}]', 8),
        ('{"image_id": "8", "caption": "x"}', "8"),
        ('{"image": "val/photo8.jpg", "caption": "x"}', "val/photo8.jpg"),
        ("Image ID;Caption\n8;x", "8"),
    ],
)
def test_results_find_their_references_and_ids_keep_their_type(paired, content, image_id):
    assert paired(content) == Pairing([image_id], ["photo8.jpg"], [["number 8"]], {"system0": ["x"]}, [7, 9])


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (["8,x\n3,y"], "nothing for 3"),
        (["8,x\nphoto8.jpg,y"], "several captions for 8"),
        (["8,x", "9,x"], "only one has 8, 9"),
    ],
)
def test_extra_repeated_and_unshared_ids_are_named(paired, rows, cause):
    with pytest.raises(DatasetError, match=cause):
        paired(*(f"image,caption\n{own}" for own in rows))
