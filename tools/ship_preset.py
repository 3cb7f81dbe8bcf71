"""Copy a trained preset into the package, with its accuracy on a test data set in its card."""

import argparse
import shutil
from pathlib import Path

from keras_steg.data.clips import Clips
from keras_steg.presets.card import write_card
from keras_steg.presets.config import SHIPPED, read_config, write_config
from keras_steg.training.evaluate import evaluate

_SHOWN_RATES = (0, 0.1, 0.2, 0.3, 1.0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="of the flag file, and so of the run and the preset")
    name = parser.parse_args().name
    trained = Path("runs", name, "preset")
    config = read_config(trained)
    clips = Clips.from_dataset(Path("runs", "data", f"test-{config.codec}"))
    rows = evaluate(trained, clips.where(clips.manifest["rate"].isin(_SHOWN_RATES)), [1.0], 900)
    start = config.recipe["training"]["start_from"]
    first = f", after making `{start}`" if start else ""
    lines = [
        f"Rebuild it with `python experiments/train.py --flagfile=experiments/flags/{name}.flags`{first}. "
        "`docs/training.md` lists and credits the audio that it was trained on; other audio may behave differently.\n",
        f"Accuracy in % at equal error on windows of 1 s from the test talkers (`make_data.sh test-{config.codec}`):\n",
        "| Method | Rate | Accuracy |\n|---|---|---|",
        *(f"| {row.method} | {row.rate:g} | {row.equal_error} |" for row in rows.itertuples() if row.method != "all"),
    ]
    shutil.copytree(trained, SHIPPED / name, dirs_exist_ok=True)
    write_config(SHIPPED / name, config)
    write_card(SHIPPED / name, config, "\n".join(lines))


if __name__ == "__main__":
    main()
