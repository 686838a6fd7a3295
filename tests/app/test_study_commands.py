import csv
import json
import shutil

from annotations.photos import photo_file
from annotations.sitting import Sitting
from tests.app.test_cli import command
from tests.studies import rate_all


def test_a_study_from_files_outlives_its_folder(database, database_url, examples, results_files, tmp_path):
    def study(*arguments):
        return command("study", *arguments, "--db", database_url)

    folder = shutil.copytree(examples["cat"].parent, tmp_path / "photos")
    good, poor, people = results_files
    poor.write_text(poor.read_text().replace("cat.jpg", "kitten.jpg"))
    creation = ("create", "spring", "--images", folder, "--results", f"ours={good}", "--results", poor)
    creation += ("--references", people, "--sample", 3, "--raters", 1, "--gold-every", 0)
    preview = study(*creation, "--preview").stdout
    assert "Photos: 3. Systems: 3. Items: 9." in preview
    assert "not among the photos: kitten.jpg" in preview
    assert "poor has no caption: cat.jpg" in preview

    token = study(*creation).stdout.split("/")[-2]
    shutil.rmtree(folder)
    met, _ = rate_all(database, token, "ann", lambda item: [5 if "good" in item["captions"][0] else 2])
    _, assignment, digest = met[0]["photo"].split("/")
    assert Sitting(database, token, "secret-of-ann").photo(int(assignment), digest) == photo_file(digest)
    assert photo_file(digest).read_bytes().startswith(b"\xff\xd8")
    found = json.loads(study("report", "spring", "--format", "json", "--plot", tmp_path / "plot.pdf").stdout)
    assert (found["ratings"], found["systems"]["ours"]["mean"], found["systems"]["human"]["mean"]) == (9, 5, 2)
    assert (tmp_path / "plot.pdf").read_bytes().startswith(b"%PDF")
    study("exclude", "spring", "ann")
    assert study("export", "spring", "--format", "jsonl").stdout == ""
    assert study("link", "spring", "--revoke", token).stdout == ""


def test_import_and_export_keep_accents_under_any_locale(tmp_path):
    environment = {"CAPTION_STUDIO_HOME": str(tmp_path), "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    (tmp_path / "t.csv").write_text("image,caption,system,rater,score\n1.jpg,café 犬,base,zoë,4\n", encoding="utf-8")
    assert "added 1 ratings" in command("study", "import", "s", tmp_path / "t.csv", **environment).stderr
    (row,) = csv.DictReader(command("study", "export", "s", "--names", **environment).stdout.splitlines())
    assert (row["caption"], row["rater"]) == ("café 犬", "zoë")
    assert "zoë" in command("study", "report", "s", **environment).stdout
    failure = command("study", "report", "t", **environment)
    assert (failure.returncode, failure.stdout) == (1, "")
    assert "No study is called 't'" in failure.stderr
