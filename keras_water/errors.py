"""Errors that a user can put right. Each message names the file, the cause and the fix."""


class WaterError(Exception):
    """Base of this package's errors. The command line prints one line and exits with 1."""


class UsageError(WaterError, ValueError):
    """An option or argument is wrong. The command line exits with 2."""


class InputError(WaterError):
    """A picture, mask or data set cannot be used."""


class ModelError(WaterError):
    """A model cannot be fetched, opened or exported."""


class NoPairsError(InputError):
    """A folder holds no picture that has a mask."""
