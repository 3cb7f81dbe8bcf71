"""The exceptions that don't mean a bug."""


class InputError(ValueError):
    """A file or an argument can't be used; the message names it and says why."""


class ScoringError(RuntimeError):
    """A server didn't give the scores that were asked for; the message names it and says why."""
