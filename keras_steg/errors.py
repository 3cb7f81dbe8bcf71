"""The exceptions that don't mean a bug."""


class InputError(ValueError):
    """A file or an argument can't be used; the message names it and says why."""


class NotMediaError(InputError):
    """A file is no capture, bitstream or audio at all, as notes and pictures in a folder aren't."""


class ScoringError(RuntimeError):
    """A server didn't give the scores that were asked for; the message names it and says why."""
