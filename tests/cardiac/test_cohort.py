import csv
import re

from phitrack.batch import run_batch
from phitrack.scenes.heart import Heart


def test_a_batch_says_which_studies_to_check_and_shows_them_first(tmp_path):
    for name, slices in (("whole", 6), ("short", 6)):
        files = Heart(slices=slices, phases=6, size=96).save(tmp_path / name)
    for file in (file for loop in files[3:] for file in loop):
        file.unlink()
    (tmp_path / "jobs.csv").write_text("source,name,command\nwhole,a&b,cardiac\nshort,short,cardiac\n")
    run_batch(tmp_path / "jobs.csv", tmp_path / "out", workers=1)

    whole, short = csv.DictReader((tmp_path / "out/summary.csv").read_text(encoding="utf-8-sig").splitlines())
    assert (whole["needs_review"], short["needs_review"]) == ("False", "True")
    assert "Coverage is missing" in short["review_reasons"]
    page = (tmp_path / "out/cohort.html").read_text(encoding="utf-8")
    assert re.findall(r'<img src="(.*?)"', page) == ["short/thumbnail.jpg", "a%26b/thumbnail.jpg"]
    assert ">a&amp;b<" in page and (tmp_path / "out/short/thumbnail.jpg").is_file()
