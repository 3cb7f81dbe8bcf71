"""The options that `embed` and `extract` share."""

import argparse
from pathlib import Path

from keras_steg.embed import METHODS, Scheme, read_colouring
from keras_steg.errors import InputError


def add_scheme_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--method", required=True, help=f"{', '.join(METHODS)}, or a pair such as qim+pitch")
    add("--rate", type=float, default=1.0, help="the chance that a frame or sample carries bits (default: 1)")
    add("--key", type=int, default=0, help="picks the carriers and the colouring (default: 0)")
    add("--colouring", type=Path, metavar="FILE", help="a table of codebook, index and bit, in place of the key's")


def scheme_of(args: argparse.Namespace) -> Scheme:
    colouring = args.colouring and read_colouring(args.colouring)
    try:
        return Scheme(args.method, args.rate, args.key, colouring)
    except InputError as error:
        raise argparse.ArgumentError(None, str(error)) from None
