"""The command `keras-steg`."""

import argparse
import os
import sys

from keras_steg import __version__
from keras_steg.cli import calibrate, dataset, embed, export, extract, scan
from keras_steg.cli.terminal import complain, quiet_libraries
from keras_steg.errors import InputError

_COMMANDS = (scan, embed, extract, dataset, calibrate, export)
_INTERRUPTED = 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="keras-steg", description="Detects data hidden in VoIP speech.")
    parser.add_argument("--version", action="version", version=f"keras-steg {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in _COMMANDS:
        command = commands.add_parser(module.__name__.rpartition(".")[2], help=module.HELP, description=module.HELP)
        command.set_defaults(run=module.run, usage_error=command.error)
        module.configure(command)
    return parser


def main(argv: list[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    try:
        with quiet_libraries():
            return args.run(args)
    except argparse.ArgumentError as error:
        args.usage_error(str(error))
    except InputError as error:
        complain(str(error))
    except BrokenPipeError:  # the reader left, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        complain(f"{error.filename2 or error.filename}: {error.strerror}" if error.filename else str(error))
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 1
