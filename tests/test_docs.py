"""The manual's code runs, its links resolve, and its reference is complete."""

import doctest
import re
import subprocess
import sys
from pathlib import Path

import pytest

import lloydkit as lk

ROOT = Path(__file__).parent.parent
PAGES = {
    page.name: page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}


@pytest.mark.parametrize("name", [name for name, text in PAGES.items() if "```python" in text])
def test_the_code_on_a_page_runs(python, name):
    blocks = re.findall(r"(?s)```python\n(.*?)```", PAGES[name])
    if "__main__" in blocks[-1]:  # its worker processes would run the earlier blocks again
        assert python(blocks.pop())
    assert python("\n".join(blocks) + "\nprint('finished')").endswith("finished")


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_an_example_draws_its_picture(script, tmp_path):
    subprocess.run([sys.executable, script], cwd=tmp_path, check=True)
    assert list(tmp_path.glob("*.png"))


def test_the_commands_of_the_command_line_page_run(tmp_path):
    (tmp_path / "examples").mkdir()
    (tmp_path / "examples/iris.csv").write_bytes((ROOT / "examples/iris.csv").read_bytes())
    for command in re.findall(r"(?m)^lloydkit .*", PAGES["command-line.md"]):
        subprocess.run([sys.executable, "-m", *command.split()], cwd=tmp_path, check=True)
    assert (tmp_path / "again.parquet").exists()


@pytest.mark.parametrize("name", PAGES)
def test_links_resolve(name):
    folder = ROOT if name == "README.md" else ROOT / "docs"
    assert not [
        link for link in re.findall(r"\]\(([^)#]+)", PAGES[name]) if not (folder / link).exists()
    ]


def test_the_api_reference_has_every_public_name():
    names = [name for home in lk._HOMES.values() for name in home]
    assert set(re.findall(r"lloydkit\.(\w+)", PAGES["api.md"])) == {*names, "plot", "testing"}


def test_the_examples_of_the_public_classes_run():
    """They pickle as `lloydkit.NAME`, so pytest does not find them in their own modules."""
    names = [*lk.__all__, "KMeans", "MiniBatchKMeans", "BisectingKMeans", "KMedoids", "FuzzyCMeans"]
    runner = doctest.DocTestRunner()
    for name in names:
        if getattr(lk, name).__module__ == "lloydkit":
            for example in doctest.DocTestFinder().find(getattr(lk, name), name, module=False):
                runner.run(example)
    assert runner.tries > 10
    assert runner.failures == 0


def test_the_architecture_page_quotes_the_code_as_it_is():
    code = "".join(path.read_text("utf-8") for path in ROOT.glob("engine/**/*.py"))
    excerpts = re.findall(r"(?s)```py\n(.*?)```", PAGES["architecture.md"])
    assert len(excerpts) >= 8
    assert [excerpt for excerpt in excerpts if excerpt not in code] == []
