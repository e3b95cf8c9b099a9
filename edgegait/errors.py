"""Errors whose message is one line that a user can act on."""


class EdgegaitError(Exception):
    """Anything that edgegait refuses or cannot do."""


class InputError(EdgegaitError, ValueError):
    """A frame, mask, name, file or setting that cannot be used."""


class StorageError(EdgegaitError):
    """A database that is damaged, locked or full. What it holds is left as it was."""


def plainly(error: Exception) -> str:
    """msgspec's complaint, with keys as users write them."""
    return str(error).replace("`$.", "`")
