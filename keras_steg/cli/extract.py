"""keras-steg extract"""

import argparse
from pathlib import Path

import numpy as np

from keras_steg.atomic import write_bytes
from keras_steg.cli.scheme_options import add_scheme_options, scheme_of
from keras_steg.cli.shared_options import add_force_option
from keras_steg.cli.terminal import say
from keras_steg.embed import extract, recover_message
from keras_steg.errors import InputError
from keras_steg.formats.reading import read_payload
from keras_steg.formats.targets import check_target

HELP = "read a hidden message back"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("stego", type=Path, help="what `embed` or `scan --save` wrote")
    parser.add_argument("out", type=Path, help="the file for the message")
    add_scheme_options(parser)
    add_force_option(parser)
    parser.add_argument("--raw", action="store_true", help="write every carried bit, for other tools' embedding")


def run(args: argparse.Namespace) -> int:
    scheme = scheme_of(args)
    payload = read_payload(args.stego)
    try:
        message = np.packbits(extract(payload, scheme)).tobytes() if args.raw else recover_message(payload, scheme)
    except InputError as error:
        raise InputError(f"{args.stego}: {error}") from None
    check_target(args.out, [args.stego, args.colouring], args.force, message)
    write_bytes(args.out, message)
    say(f"{args.out}: {len(message)} bytes")
    return 0
