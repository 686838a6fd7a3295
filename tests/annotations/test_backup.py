import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from annotations.backup import back_up, restore
from annotations.database import Database
from annotations.errors import StorageError
from annotations.photos import photo_file
from annotations.reviews import Judged, Review, create_review
from core.paths import replacing
from tests.studies import make_study, rate_all, report, rows

DIGESTS = [f"{photo}.jpg".encode().hex() for photo in range(20)]


@pytest.fixture
def token(database, tmp_path, monkeypatch):
    monkeypatch.setenv("CAPTION_STUDIO_HOME", str(tmp_path / "old"))
    for digest in DIGESTS:
        with replacing(photo_file(digest)) as draft:
            draft.write_text(digest)
    return make_study(database, photos=20, raters_per_item=5)


@pytest.fixture
def spare(tmp_path):
    with closing(Database(f"sqlite:///{tmp_path / 'spare.db'}")) as opened:
        yield opened


def test_a_live_study_is_restored_whole_on_another_computer_and_goes_on(database, token, spare, tmp_path, monkeypatch):
    rate_all(database, token, "ann", most=7)
    before = rows(database)
    with ThreadPoolExecutor() as threads:
        busy = [threads.submit(rate_all, database, token, name) for name in ("bob", "cy")]
        assert back_up(database, tmp_path / "backup.zip") == []
    assert [len(job.result()[0]) for job in busy] == [40, 40]
    assert (tmp_path / "backup.zip").stat().st_mode & 0o077 == 0

    monkeypatch.setenv("CAPTION_STUDIO_HOME", str(tmp_path / "new"))
    restore(tmp_path / "backup.zip", spare)
    restored, original = rows(spare), rows(database)
    assert restored[:7] == before
    assert [row for row in restored if row not in original] == []
    assert [photo_file(digest).read_text() for digest in DIGESTS] == DIGESTS
    assert len(rate_all(spare, token, "ann")[0]) == 33


def test_a_restored_database_of_either_kind_takes_new_studies_and_reviews(database, spare, tmp_path):
    rate_all(spare, make_study(spare), "ann")
    captions = [Judged("a.jpg", 7, "a.jpg", Path("caf\udce9.jpg"), "a dog", 0.5)]
    create_review(spare, "first", "judge", captions)
    Review(spare, "first").settle(0, "a cat")
    back_up(spare, tmp_path / "backup.zip")
    restore(tmp_path / "backup.zip", database)
    make_study(database, name="next")
    create_review(database, "next", "judge", captions)
    assert report(database).ratings == 6
    assert [*Review(database, "first").rows()] == [*Review(spare, "first").rows()]


def test_nothing_is_written_over_and_a_missing_photo_is_named(database, token, tmp_path):
    photo_file(DIGESTS[3]).unlink()
    file = tmp_path / "backup.zip"
    assert back_up(database, file) == ["3.jpg"]
    with pytest.raises(StorageError, match="exists"):
        back_up(database, file)
    photo_file(DIGESTS[0]).unlink()
    with pytest.raises(StorageError, match="not empty"):
        restore(file, database)
    assert not photo_file(DIGESTS[0]).exists()


def test_a_cut_or_foreign_file_restores_nothing(database, token, spare, tmp_path):
    back_up(database, file := tmp_path / "backup.zip")
    file.write_bytes(file.read_bytes()[:-2000])
    zipfile.ZipFile(tmp_path / "other.zip", "w").close()
    for path in (file, tmp_path / "other.zip"):
        with pytest.raises(StorageError, match="not a whole Caption Studio backup"):
            restore(path, spare)
    make_study(spare)
