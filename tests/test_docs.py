"""The manual is true: its Python runs, its links lead somewhere, and its references list what exists."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from phitrack import Settings
from phitrack_apps.cli import app

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "docs/reference.md"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(page):
    return page.read_text(encoding="utf-8")


def anchors(page):
    titles = re.findall(r"^#+ (.*)", text_of(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "videos", tmp_path / "videos")
    (tmp_path / "example.py").write_text("\n".join(examples(page)), encoding="utf-8")
    done = subprocess.run([sys.executable, "example.py"], cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", text_of(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []
    sections = re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", text_of(page))
    assert [link for link in sections if link[1] not in anchors(page.parent / (link[0] or page.name))] == []


def test_every_setting_is_listed_with_its_default():
    listed = dict(re.findall(r"`(\w+\.\w+)=(.*?)`", text_of(REFERENCE).partition("| Setting = default |")[2]))
    sections = Settings().model_dump(mode="json").items()
    assert listed == {f"{name}.{key}": str(value).lower() for name, values in sections for key, value in values.items()}


def test_every_command_is_listed():
    reference = text_of(REFERENCE)
    assert [name for name in typer.main.get_command(app).commands if f"phitrack {name}" not in reference] == []
