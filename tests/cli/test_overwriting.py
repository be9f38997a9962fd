"""What an output may replace."""

import pytest
from support import KETTLE, html, ld, run

GOOD = html(ld(KETTLE))


@pytest.fixture
def files(here, site):
    (here / "page.html").write_text(GOOD)
    (here / "other.html").write_text(GOOD)
    (here / "package.json").write_text('{"name": "shop"}')
    (here / "urls.csv").write_text(site.serve("/", GOOD))
    (here / "link.csv").symlink_to("urls.csv")
    run("page.html", "--no-render", "--store", "old.db")
    return lambda: {path.name: path.read_bytes() for path in here.iterdir()}


@pytest.mark.parametrize(
    "arguments",
    [
        "page.html -o page.html",
        "page.html -o other.html",
        "page.html -o package.json",
        "page.html --save-capture package.json",
        "page.html -o old.db --format json",
        "page.html -o new.json --store new.json",
        "--urls urls.csv -o urls.csv",
        "--urls urls.csv -o link.csv",
    ],
)
def test_what_is_not_ours_is_never_replaced(files, arguments):
    before = files()
    done = run(*arguments.split(), "--no-render")
    assert (done.returncode, done.stderr.count("\n"), files()) == (2, 1, before)


def test_earlier_reports_and_captures_are_replaced_and_keep_their_mode(here):
    (here / "page.html").write_text(GOOD)
    names = ["r.html", "r.json", "r.jsonl", "r.sarif", "r.csv", "r.md", "r.xml"]
    command = ["page.html", "--no-render", "--save-capture", "c.json", *(f"--output={name}" for name in names)]
    run(*command)
    for name in [*names, "c.json"]:
        (here / name).chmod(0o640)
    (here / "page.html").write_text(GOOD.replace("Ridge", "Valley"))
    assert run(*command).returncode == 0
    assert "Valley" in (here / "r.json").read_text()
    assert {(here / name).stat().st_mode & 0o777 for name in [*names, "c.json"]} == {0o640}
