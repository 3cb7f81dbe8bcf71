"""keras-steg embed"""

import argparse
from dataclasses import replace
from pathlib import Path

from keras_steg.cli.scheme_options import add_scheme_options, scheme_of
from keras_steg.cli.shared_options import add_force_option
from keras_steg.cli.terminal import say
from keras_steg.codecs import CODECS
from keras_steg.embed import embed, hide_message
from keras_steg.embed.message import message_capacity
from keras_steg.formats.covers import output_codec, read_cover, write_payload
from keras_steg.formats.targets import check_target

HELP = "hide a message, or random bits, in speech"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cover", type=Path, help="audio; for qim also G.729 frames")
    parser.add_argument("out", type=Path, help=".g729; for lsb .ulaw, .alaw, .wav, .flac or .pcm")
    add_scheme_options(parser)
    add_force_option(parser)
    parser.add_argument("--message", type=Path, metavar="FILE", help="default: random bits from the key")


def run(args: argparse.Namespace) -> int:
    scheme = scheme_of(args)
    check_target(args.out, [args.cover, args.message, args.colouring], args.force)
    codec = CODECS[output_codec(args.out, scheme)]
    scheme, cover = replace(scheme, codec=codec.name), read_cover(args.cover, codec.name)
    embedding = hide_message(cover, scheme, args.message.read_bytes()) if args.message else embed(cover, scheme)
    write_payload(args.out, embedding.payload)
    carriers = f"{embedding.carriers.sum()} of {len(embedding.carriers)} {codec.step_name}"
    say(f"{args.out}: {carriers} carry bits; the capacity is {message_capacity(embedding)} bytes")
    return 0
