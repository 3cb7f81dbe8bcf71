"""Measure whether a quick preset could choose which calls a full one reads, without losing its findings.

    python experiments/first_stage.py runs/data/g729

The first stage is given its best chance: one doubtful window hands the whole clip on. For each share of the clean
clips that it hands on, this prints the share of the full preset's findings that are lost, in %.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

import keras_steg
from keras_steg.data.clips import Clips

_HANDED_ON = (0.1, 0.25, 0.5, 0.75, 0.9)


def _window_scores(detector: keras_steg.Detector, payload: np.ndarray) -> np.ndarray:
    """`[families]`: the highest log-odds of the whole clip and of its windows, which overlap by half."""
    steps = min(detector.config.windowing.length * detector.codec.steps_per_frame, len(payload))
    windows = np.stack([payload[first : first + steps] for first in range(0, len(payload) - steps + 1, steps // 2)])
    found = [detector.run(batch, detector.config.families) for batch in (windows, payload[None])]
    return np.array([max(scores[family].max() for scores in found) for family in detector.config.families])


def _doubts(scores: np.ndarray, is_clean: np.ndarray) -> np.ndarray:
    """For each clip: the largest share of the clean clips that it outscores in any one family."""
    ranks = [np.sort(of_family[is_clean]).searchsorted(of_family) for of_family in scores.T]
    return np.max(ranks, 0) / is_clean.sum()


def _is_flagged(payload: np.ndarray, full: keras_steg.Detector) -> bool:
    name = f"clip{full.codec.file.suffixes[0]}"
    (record,) = keras_steg.scan(full.codec.file.contents(payload), preset=full, name=name)
    return record["verdict"] == "stego"


def lost_findings(clips: Clips, quick: keras_steg.Detector, full: keras_steg.Detector) -> pd.DataFrame:
    """A row for each method and for all, with the count of findings, and a column for each of `_HANDED_ON`."""
    manifest = clips.manifest
    payloads = [clips.payload[row.offset : row.offset + row.length] for row in manifest.itertuples()]
    is_clean = (manifest["label"] == 0).to_numpy()
    doubts = _doubts(np.stack([_window_scores(quick, payload) for payload in payloads]), is_clean)
    is_found = [not clean and _is_flagged(payload, full) for clean, payload in zip(is_clean, payloads, strict=True)]
    lost = pd.DataFrame({share: 100 * (doubts < np.quantile(doubts[is_clean], 1 - share)) for share in _HANDED_ON})
    groups = {"all": lost[is_found], **dict(list(lost[is_found].groupby(manifest["method"].to_numpy()[is_found])))}
    return pd.DataFrame([{"findings": len(rows), **rows.mean()} for rows in groups.values()], list(groups))


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a data set, whose validation speech is used")
    parser.add_argument("--quick", default="g729-fast", help="the preset of the first stage")
    parser.add_argument("--full", default="g729", help="the preset of the second")
    args = parser.parse_args(arguments)
    clips = Clips.from_dataset(args.data, "validation")
    speech = clips.where(clips.manifest["content"] == "speech")
    print(lost_findings(speech, keras_steg.Detector(args.quick), keras_steg.Detector(args.full)).round(1).to_string())


if __name__ == "__main__":
    main()
