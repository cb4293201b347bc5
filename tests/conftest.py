import os
import subprocess
import sys
import textwrap
import warnings

import pytest
from hypothesis import HealthCheck, settings

from lloydkit.interfaces.cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("LLOYDKIT_EXAMPLES", 60)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
os.environ.setdefault("MPLBACKEND", "agg")
ENVIRONMENT = dict(os.environ)  # before a Dask cluster writes its workers' settings to it


@pytest.fixture
def python(tmp_path):
    """Run code in a new interpreter, in a temporary folder, and return what it prints."""

    def run(code, **env):
        script = tmp_path / "script.py"
        script.write_text("import numpy as np, lloydkit as lk\n" + textwrap.dedent(code))
        env = ENVIRONMENT | {"PYTHONDONTWRITEBYTECODE": "1"} | {k: str(v) for k, v in env.items()}
        command = [sys.executable, str(script)]
        done = subprocess.run(
            command, env=env, cwd=tmp_path, capture_output=True, text=True, timeout=500
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    return run


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """Runs a command in a scratch folder. One that fails must say one line, and nothing else."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(warnings, "formatwarning", warnings.formatwarning)

    def run(words, *, fails=False):
        monkeypatch.setattr(sys, "argv", ["lloydkit", *words.split()])
        if not fails:
            main()
            return capfd.readouterr()
        with pytest.raises(SystemExit) as caught:
            main()
        out, err = capfd.readouterr()
        assert (out, err.count("\n"), caught.value.code != 0) == ("", 1, True)
        return err

    return run
