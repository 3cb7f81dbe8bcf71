"""The light install's list agrees with the package's. tools/check_scanner.sh tries the install itself."""

import subprocess
import sys
from configparser import ConfigParser

import pytest
from conftest import ROOT, SAMPLES


def test_the_scanners_requirements_are_the_packages_own():
    setup = ConfigParser()
    setup.read(ROOT / "setup.cfg")
    direct = (ROOT / "tools/scanner-requirements.txt").read_text().split("\n\n")[0]
    listed = {line for line in direct.splitlines() if not line.startswith("#")}
    assert "numpy>=2" in listed and listed <= set(setup["options"]["install_requires"].splitlines())


@pytest.mark.parametrize(
    ("entry", "arguments", "missing"),
    [
        ("main:main", ["export", "g729", "served"], "keras"),
        ("main:main", ["embed", SAMPLES / "speech.flac", "a.g729", "--method", "qim"], "numba"),
        ("scripts:train", [], "absl"),
    ],
)
def test_a_command_that_needs_more_says_what_to_install(entry, arguments, missing, tmp_path):
    program = f"import pkgutil, sys; sys.modules[{missing!r}] = None; "
    program += f"sys.exit(pkgutil.resolve_name('keras_steg.cli.{entry}')())"
    done = subprocess.run([sys.executable, "-c", program, *arguments], cwd=tmp_path, capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and f"package {missing}," in line and "`pip install .`" in line
    assert not list(tmp_path.iterdir())
