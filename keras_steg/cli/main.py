"""The command `keras-steg`."""

import argparse
import sys
from importlib import import_module

from keras_steg import __version__
from keras_steg.cli import terminal
from keras_steg.cli.terminal import complain
from keras_steg.errors import InputError

_COMMANDS = ("scan", "recover", "embed", "extract", "decode", "dataset", "calibrate", "export")
_INTERRUPTED = 130


def _parser(argv: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="keras-steg", description="Detects data hidden in VoIP speech.")
    parser.add_argument("--version", action="version", version=f"keras-steg {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    # Loading the other commands would cost a short scan a good part of its time.
    for name in argv[:1] if argv and argv[0] in _COMMANDS else _COMMANDS:
        module = import_module(f"keras_steg.cli.{name}")
        command = commands.add_parser(name, help=module.HELP, description=module.HELP)
        command.set_defaults(run=module.run, usage_error=command.error)
        module.configure(command)
    return parser


def main(argv: list[str] | None = None) -> int:
    terminal.escape_what_cannot_be_encoded()
    argv = sys.argv[1:] if argv is None else argv
    try:
        args = _parser(argv).parse_args(argv)
        with terminal.quiet_libraries():
            return args.run(args)
    except argparse.ArgumentError as error:
        args.usage_error(str(error))
    except InputError as error:
        complain(str(error))
    except ModuleNotFoundError as error:
        complain(terminal.what_to_install(error))
    except BrokenPipeError:
        terminal.discard_output()
    except OSError as error:
        complain(terminal.describe(error))
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 1
