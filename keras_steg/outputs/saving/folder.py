"""The folder that evidence goes to. Nothing that is in it already is ever replaced."""

import json
import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from keras_steg.atomic import DRAFT_PREFIX, write_bytes
from keras_steg.presets.config import sha256

_MANIFEST_STEM, _MANIFEST_SUFFIX = "manifest", ".json"


def safe_stem(text: str) -> str:
    """Only letters, digits and `_`, as the text may come from a capture."""
    return re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_") or "stream"


class Folder:
    """Files are made among the `drafts`, which are hidden and go away, and then moved into place."""

    def __init__(self, path: Path) -> None:
        path.mkdir(parents=True, exist_ok=True)
        self.path, self._drafts = path, TemporaryDirectory(dir=path, prefix=DRAFT_PREFIX)
        self.drafts = Path(self._drafts.name)
        self.manifest: Path | None = None
        self._last_numbers: Counter[tuple[str, ...]] = Counter()

    def close(self) -> None:
        self._drafts.cleanup()

    def free_stem(self, stem: str, endings: Sequence[str]) -> str:
        """The stem, with a number if it needs one for all those names to be free."""
        while True:
            self._last_numbers[stem, *endings] += 1
            number = self._last_numbers[stem, *endings]
            numbered = stem if number == 1 else f"{stem}-{number}"
            if not any(os.path.lexists(self.path / f"{numbered}{ending}") for ending in endings):
                return numbered

    def place(self, draft: Path, stem: str, ending: str) -> Path:
        """Moves a finished file or folder in, under a name that no other has."""
        while True:
            target = self.path / f"{self.free_stem(stem, [ending])}{ending}"
            try:  # takes the name first, as another scan may be saving here too
                target.mkdir() if draft.is_dir() else target.touch(exist_ok=False)
            except FileExistsError:
                continue
            return draft.replace(target)

    def listing(self, path: Path, holds: str) -> dict[str, Any]:
        """A file's line in the manifest."""
        name = path.relative_to(self.path).as_posix()
        return {"file": name, "holds": holds, "bytes": path.stat().st_size, "sha256": sha256(path)}

    def write_manifest(self, content: dict[str, Any]) -> None:
        """A scan has one of its own, which it may write again."""
        data = json.dumps(content, indent=1).encode() + b"\n"
        if self.manifest:
            write_bytes(self.manifest, data)
        else:
            (draft := self.drafts / _MANIFEST_STEM).write_bytes(data)
            self.manifest = self.place(draft, _MANIFEST_STEM, _MANIFEST_SUFFIX)
