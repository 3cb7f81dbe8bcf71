"""Outputs appear whole or not at all."""

import re
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

DRAFT_PREFIX = ".partial-"
_OPEN_DESCRIPTOR = re.compile(r"/dev/std(out|err)|/(dev|proc/\w+)/fd/\d+")  # which the shell may have opened to append


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yield a path to write a file or folder at; it becomes `target` if the block succeeds.

    A link stays a link, and a file keeps its mode. A pipe or a device, and a file with several names, can't be
    replaced without ceasing to be what they are, so the finished draft is copied into them.
    """
    before = target.stat() if target.exists() else None
    is_special = before is not None and not (stat.S_ISREG(before.st_mode) or stat.S_ISDIR(before.st_mode))
    is_special = is_special or bool(_OPEN_DESCRIPTOR.fullmatch(target.as_posix()))
    has_other_names = before is not None and stat.S_ISREG(before.st_mode) and before.st_nlink > 1
    real = target if is_special else target.resolve()
    real.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=None if is_special else real.parent, prefix=DRAFT_PREFIX) as folder:
        draft = Path(folder) / target.name
        yield draft
        if is_special or has_other_names:
            with draft.open("rb") as finished, real.open("ab" if is_special else "wb") as opened:
                shutil.copyfileobj(finished, opened)
            return
        if before:
            shutil.copymode(real, draft)
        draft.replace(real)


def write_bytes(target: Path, data: bytes) -> None:
    with staged(target) as draft:
        draft.write_bytes(data)


def remove_drafts(folder: Path) -> None:
    """Those that a killed process left."""
    for draft in folder.glob(f"{DRAFT_PREFIX}*"):
        shutil.rmtree(draft, ignore_errors=True)
