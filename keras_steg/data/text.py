"""A data set as the field's codeword text, for other people's code."""

from pathlib import Path

from keras_steg.atomic import staged
from keras_steg.data.clips import Clips
from keras_steg.formats.files.codewords import format_codewords


def write_text(dataset: Path, columns: int) -> None:
    """Writes `text-COLUMNS/SPLIT/METHOD-RATE/ROW.txt`, where ROW counts the manifest's rows from 0."""
    if (target := dataset / f"text-{columns}").exists():
        return
    clips = Clips.from_dataset(dataset)
    with staged(target) as draft:
        for row, frames in zip(clips.manifest.itertuples(), clips.payloads(), strict=True):
            folder = draft / row.split / (f"{row.method}-{round(100 * row.rate):03}" if row.label else "cover")
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{row.Index:07}.txt").write_bytes(format_codewords(frames, columns))
