"""The walk-through's commands, run in order, print what the page shows."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT, SAMPLES


def without_estimates(text):
    """Scores, and the times and sizes that a model estimates, change with its weights."""
    return re.sub(r"score [\d.]+|about \d+|\d\d\.\d{3}Z", "", text)


@pytest.mark.slow
def test_the_page_shows_the_real_output(tmp_path):
    (tmp_path / "samples").symlink_to(SAMPLES)
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / "docs/walkthrough.md").read_text(), re.M | re.S)
    script = "".join(code for language, code in blocks if language == "sh")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    ending, messages, its_filter = (code for language, code in blocks if not language)
    for paragraph in re.split(r"^ +\d\. ", without_estimates(ending), flags=re.M):
        assert paragraph in without_estimates(done.stdout)
    assert done.stdout.endswith(messages) and its_filter.strip() in (tmp_path / "evidence/manifest.json").read_text()
