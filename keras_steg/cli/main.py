"""The command `keras-steg`."""

import argparse

from keras_steg import __version__
from keras_steg.cli import calibrate, dataset, decode, embed, export, extract, recover, scan
from keras_steg.cli.terminal import complain, describe, discard_output, escape_what_cannot_be_encoded, quiet_libraries
from keras_steg.errors import InputError

_COMMANDS = (scan, recover, embed, extract, decode, dataset, calibrate, export)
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
    escape_what_cannot_be_encoded()
    args = _parser().parse_args(argv)
    try:
        with quiet_libraries():
            return args.run(args)
    except argparse.ArgumentError as error:
        args.usage_error(str(error))
    except InputError as error:
        complain(str(error))
    except BrokenPipeError:
        discard_output()
    except OSError as error:
        complain(describe(error))
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 1
