"""The command line that the fuzzers of the checks share."""

import argparse
from pathlib import Path


def seeds_and_folder(description: str | None) -> tuple[range, Path]:
    """The seeds of the cases to run, and the folder for inputs that show a fault."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--cases", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0, help="of the first case")
    parser.add_argument("--out", type=Path, default=Path("runs/fuzz"), help="the folder for inputs that show a fault")
    args = parser.parse_args()
    return range(args.seed, args.seed + args.cases), args.out
