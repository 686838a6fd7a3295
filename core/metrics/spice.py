"""SPICE (Anderson et al., 2016), by pycocoevalcap's Java program. Its parser is a download of its own."""

import importlib.resources
import json
import os
import shutil
import tempfile
from itertools import islice
from pathlib import Path
from urllib.request import urlopen
from zipfile import BadZipFile, ZipFile

import numpy as np

from core.errors import MetricError
from core.metrics.corpus import Corpus
from core.metrics.java import run_java
from core.metrics.scores import Scores
from core.paths import cache_folder, replacing
from core.progress import Bar

PARSER_URL = "https://nlp.stanford.edu/software/stanford-corenlp-full-2015-12-09.zip"
_PARSER_JARS = ("stanford-corenlp-3.6.0.jar", "stanford-corenlp-3.6.0-models.jar")
_SECONDS_A_SENTENCE = 1


def fetch_parser() -> None:
    if _has_parser():
        return
    try:
        with urlopen(PARSER_URL, timeout=60) as response, tempfile.TemporaryFile() as download:
            size = int(response.headers.get("Content-Length", 0))
            with Bar.wrapattr(response, "read", size, desc="Downloading SPICE's parser") as counted:
                shutil.copyfileobj(counted, download)
            archive = ZipFile(download)
            for jar in _parser_jars():
                with replacing(jar) as draft, draft.open("wb") as file:
                    shutil.copyfileobj(archive.open(f"{Path(PARSER_URL).stem}/{jar.name}"), file)
    except (OSError, BadZipFile, KeyError) as error:
        raise MetricError(f"Could not fetch SPICE's parser from {PARSER_URL}: {error}") from error


def spice(corpus: Corpus) -> Scores:
    if not _has_parser():
        raise MetricError("SPICE needs Stanford's parser, a download of 385 MB. Add --fetch-spice to get it")
    references = map(" ".join, corpus.references.tokens)
    rows = [
        {"image_id": number, "test": " ".join(caption), "refs": list(islice(references, int(count)))}
        for number, (caption, count) in enumerate(zip(corpus.captions.tokens, corpus.reference_counts, strict=True))
    ]
    program = importlib.resources.files("pycocoevalcap.spice") / "spice-1.0.jar"
    class_path = os.pathsep.join(map(str, [program, *_parser_jars()]))
    with tempfile.TemporaryDirectory() as scratch:
        given, answer = Path(scratch) / "captions.json", Path(scratch) / "scores.json"
        given.write_text(json.dumps(rows), encoding="ascii")
        arguments = ["-Xmx8G", "-cp", class_path, "edu.anu.spice.SpiceScorer", str(given), "-out", str(answer)]
        try:
            run_java("SPICE", arguments, _SECONDS_A_SENTENCE * (len(corpus) + len(corpus.photo_of_reference)))
            scores = {row["image_id"]: row["scores"]["All"]["f"] for row in json.loads(answer.read_bytes())}
            return Scores.averaged(np.array([scores[number] for number in range(len(corpus))], float))
        except MetricError as error:
            # It writes its answer with the JavaScript engine that Java 15 dropped.
            raise MetricError(f"{error}. SPICE runs on Java 8 to 14") from None
        except (OSError, ValueError, KeyError) as error:
            raise MetricError("SPICE's program gave an answer that cannot be read") from error


def _parser_jars() -> list[Path]:
    return [cache_folder() / "spice" / name for name in _PARSER_JARS]


def _has_parser() -> bool:
    return all(jar.exists() for jar in _parser_jars())
