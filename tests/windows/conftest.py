"""These run on Windows itself, or under Wine by `make test-windows`, through grade.exe."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

COMMAND = Path(sys.executable).with_name("grade.exe")
if not COMMAND.exists():
    COMMAND = COMMAND.parent / "Scripts" / COMMAND.name
collect_ignore_glob = [] if sys.platform == "win32" else ["test_*.py"]


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A folder with spaces and accents in its name, as the one for temporary files has too."""
    folder = tmp_path / "Zoë Müller 機械"
    for name in ("Temp", "my work"):
        (folder / name).mkdir(parents=True)
    for name in ("TEMP", "TMP", "TMPDIR"):
        monkeypatch.setenv(name, str(folder / "Temp"))
    for name in ("PYTHONIOENCODING", "PYTHONUTF8"):
        monkeypatch.delenv(name, raising=False)
    return folder / "my work"


@pytest.fixture
def command(home):
    def run(*words, cwd=home, typed=""):
        finished = subprocess.run(
            [COMMAND, *words], cwd=cwd, input=typed, capture_output=True, encoding="utf-8"
        )
        assert "Traceback" not in finished.stderr, finished.stderr
        assert os.listdir(home.parent / "Temp") == []
        return finished

    return run
