"""keras-steg decode"""

import argparse
from pathlib import Path

from keras_steg.cli.plugins import add_plugin_option, import_plugins
from keras_steg.cli.shared_options import add_force_option
from keras_steg.cli.terminal import say
from keras_steg.codecs.codec import SPEECH_RATE
from keras_steg.errors import InputError
from keras_steg.formats.playing import as_stored, play_together, whole_recordings
from keras_steg.formats.speech import LOSSLESS_SUFFIXES, write_speech
from keras_steg.formats.targets import check_target

HELP = "write a file's or a capture's speech as audio to listen to"
_MOST_CHANNELS = 2
_MOST_LISTED = 10


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, help="frames, samples or a capture; G.729 needs ffmpeg")
    add("out", type=Path, help=".wav or .flac; two streams get a channel each")
    add("--stream", type=int, metavar="N", help="only this stream, counted from 1 in the order in which they begin")
    add_plugin_option(parser)
    add_force_option(parser)


def run(args: argparse.Namespace) -> int:
    import_plugins(args.plugin)
    if args.out.suffix.lower() not in LOSSLESS_SUFFIXES:
        raise InputError(f"{args.out}: decode writes audio, so name it .wav or .flac")
    check_target(args.out, [args.input, *args.plugin], args.force)
    streams = whole_recordings(args.input)
    if stored := as_stored(args.input, streams):
        streams = [stored]
    chosen = [one for number, one in enumerate(streams, 1) if args.stream in (None, number)]
    if not 1 <= len(chosen) <= _MOST_CHANNELS:
        names = [f"{number}: {one.stream.name or one.stream.codec}" for number, one in enumerate(streams, 1)]
        listed = "; ".join(names[:_MOST_LISTED] + ["..."] * (len(names) > _MOST_LISTED))
        raise InputError(f"{args.input}: give --stream with a number from 1 to {len(streams)} ({listed})")
    try:
        samples = play_together(chosen)
    except InputError as error:
        raise InputError(f"{args.input}: {error}") from None
    write_speech(args.out, samples)
    channels = " and ".join(f"{one.stream.codec} {one.stream.name or ''}".strip() for one in chosen)
    say(f"{args.out}: {len(samples) / SPEECH_RATE:.1f} s of {channels}")
    return 0
