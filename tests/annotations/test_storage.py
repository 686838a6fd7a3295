import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import event

from annotations.answers import Answer
from annotations.database import Database
from annotations.design import Credit
from annotations.errors import StorageError, StudyError
from annotations.importing import import_ratings
from annotations.photos import Photo
from annotations.quick import QUICK_STUDY, rate_quickly
from annotations.rating_files import Rating
from annotations.reviews import Review
from annotations.schema import metadata, scores
from annotations.study import writing
from tests.studies import make_study, rate_all, report, rows, sit


def test_the_migrations_build_the_schema_that_the_code_uses(database):
    with database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def opened_from_format(number, folder):
    with closing(sqlite3.connect(folder / "old.db")) as old:
        for step in range(1, number + 1):
            old.executescript((Path(__file__).parent / f"format_{step}.sql").read_text(encoding="utf-8"))
    return Database(f"sqlite:///{folder / 'old.db'}")


def test_a_review_of_format_2_opens_whole(tmp_path):
    (row,) = Review(opened_from_format(2, tmp_path), "run").rows()
    assert (row.image_id, row.caption, row.reviewed, row.score, row.flags) == (7, "a dog", "a cat", 0.5, "")


@pytest.mark.parametrize("number", [1, 2])
def test_a_study_of_an_earlier_format_opens_whole(number, tmp_path):
    database = opened_from_format(number, tmp_path)
    assert [(row["rater"], row["score"], row["comment"], row["wrong_words"]) for row in rows(database)] == [
        ("ann", 4, "nearly", [{"index": 0, "word": "Word0by0"}])
    ]
    assert len(rate_all(database, "token", "ann")[0]) == 1


def test_a_newer_database_is_refused(database, database_url):
    with database.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = 'later'")
    with pytest.raises(StorageError, match="newer Caption Studio"):
        Database(database_url)


def test_foreign_keys_hold(database):
    make_study(database)
    with pytest.raises(StorageError, match=r"(?i)foreign key"), writing(database, "study") as study:
        study.insert(scores, [{"assignment_id": 99, "criterion": 0, "value": 1}])


def test_a_bad_database_is_named_but_its_password_is_not(tmp_path):
    (tmp_path / "notes.db").write_text("These are somebody's notes, and they must stay as they are.")
    with pytest.raises(StorageError, match=r"notes\.db failed: file is not a database"):
        Database(f"sqlite:///{tmp_path / 'notes.db'}")
    with pytest.raises(StorageError, match="must look like sqlite:///"):
        Database("ratings.db")
    with pytest.raises(StorageError) as failure:
        Database(f"postgresql://ann:hunter2@/ratings?host={tmp_path}")
    assert "hunter2" not in str(failure.value)


def test_eight_writers_during_an_import_see_no_error_and_lose_no_row(database, database_url):
    token = make_study(database, photos=5, raters_per_item=8)
    table = [Rating(f"{n % 900}.jpg", "words", "a", f"rater {n // 900}", "overall", n % 5) for n in range(9000)]
    together = threading.Barrier(9)

    def apart(work, *arguments):
        with closing(Database(database_url)) as own:  # as another process would have
            together.wait()
            return work(own, *arguments)

    with ThreadPoolExecutor(9) as threads:
        jobs = [threads.submit(apart, rate_all, token, name) for name in "abcdefgh"]
        assert threads.submit(apart, import_ratings, "imported", table).result() == 9000
        assert [len(job.result()[0]) for job in jobs] == [10] * 8
    assert (report(database).ratings, report(database, "imported").ratings) == (80, 9000)


def test_the_work_for_the_next_item_does_not_grow_with_the_study(tmp_path):
    def steps(photos):
        database = Database(f"sqlite:///{tmp_path / f'{photos}.db'}")
        token = make_study(database, photos=photos, gold_every=5)
        rate_all(database, token, "bob", most=photos // 10)
        sitting, view = sit(database, token, "ann")
        counted = []

        def count(connection, *_):
            connection.set_progress_handler(lambda: counted.append(1), 10)

        with database.reading() as connection:
            event.listen(connection.engine, "checkout", count)
        for _ in range(10):
            view = sitting.answer(view["item"]["id"], Answer([3]))
            sitting.previous(None)
        return len(counted)

    assert steps(3000) < 1.5 * steps(30)


def test_a_name_is_used_once_and_a_mistyped_one_gets_the_choices(database):
    make_study(database)
    with pytest.raises(StudyError, match="already a study"):
        make_study(database, photos=1)
    with pytest.raises(StudyError, match="Choose from: study"):
        report(database, "stduy")
    assert report(database).progress.items == 6


def test_a_quick_rating_keeps_photo_caption_model_and_steering(database):
    cat, dog = Photo("image.png", "aa" * 32), Photo("image.png", "bb" * 32)
    steered = Credit("studio", "A cat", steering={"style": "romantic"})
    for photo, credit, score in (
        (cat, steered, 5),
        (cat, steered, 4),
        (cat, Credit("studio", "A cat"), 2),
        (dog, steered, 1),
    ):
        rate_quickly(database, photo, credit, score)
    assert [(row["image"], row["system"], row["steering"], row["score"]) for row in rows(database, QUICK_STUDY)] == [
        ("image.png", "studio", {"style": "romantic"}, 4),
        ("image.png", "studio", None, 2),
        ("bbbbbbbbbbbb/image.png", "studio", {"style": "romantic"}, 1),
    ]
