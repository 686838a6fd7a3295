import re
import shutil
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_python_example_runs(tmp_path, monkeypatch, examples, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(examples["cat"], "photo.jpg")
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(encoding="utf-8"), re.DOTALL)
    exec(example)
    printed = capsys.readouterr().out
    assert "cat" in printed
    assert "(14, 14)" in printed


def test_links_lead_to_files():
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
    links = [
        page.parent / link for page in pages for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    ]
    assert links
    assert [link for link in links if not link.exists()] == []
