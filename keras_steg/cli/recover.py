"""keras-steg recover"""

import argparse
from collections import Counter
from pathlib import Path

from keras_steg.cli.shared_options import add_input_options
from keras_steg.cli.terminal import complain, say

HELP = "write out the hidden data that can be read without a key"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help="a capture, an audio file, or a folder of them")
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder, for the files and their index")
    add_input_options(parser)


def run(args: argparse.Namespace) -> int:
    from keras_steg.outputs.recovery import INDEX, Recovery, check_folder
    from keras_steg.outputs.wording import counted
    from keras_steg.scanning.inputs import Reader, expand
    from keras_steg.scanning.scanner import Scanner

    check_folder(args.folder)
    recovery, verdicts = Recovery(), Counter[str]()
    inputs = Reader(dict(args.payload_type), args.join).inputs(list(expand([args.input])))
    for result in Scanner(recovering=True).results(inputs):
        if result.event == "alert":
            continue
        verdicts[result.verdict.verdict] += 1
        if result.verdict.verdict == "error":
            complain(f"{result.path}: {result.verdict.reason}")
        recovery.add(result)
    failed = bool(verdicts["error"])
    if unjudged := verdicts["inconclusive"] + verdicts["unsupported"]:
        complain(f"{counted(unjudged, 'stream')} could not be analysed in full; `scan` says why")
    if not recovery.candidates and not recovery.unread:
        if not failed:
            say(f"{args.input}: no hidden data was found, and nothing was written")
        return int(failed)

    recovery.write(args.folder)
    for entry in recovery.entries():
        say(f"{args.folder / entry['file']}: {entry['kind']}, {entry['bytes']} bytes, from {entry['how']}")
    if recovery.left_out:
        say(f"{recovery.left_out} more candidates were left out; `scan --save` recovers each call apart")
    for entry in recovery.unread:
        say(": ".join(filter(None, [entry["path"], entry["stream"], entry["detail"]])))
    say(f"{args.folder / INDEX} says where each was found")
    return int(failed)
