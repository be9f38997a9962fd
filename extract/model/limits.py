"""The limits that the docs state."""

MAX_BYTES = 50 * 1024 * 1024
MAX_NESTING = 64
MAX_OPEN_ELEMENTS = 10_000
TOO_LARGE = "The page is larger than the limit of 50 MB."


class LimitError(ValueError):
    """A page is past a stated limit. The message is one sentence for the user."""


class Budget:
    """Stops markup that multiplies itself, such as items that all borrow each other's properties."""

    def __init__(self) -> None:
        self._left = 4 * MAX_BYTES

    def spend(self, characters: int) -> None:
        """Count what was just made. Raises LimitError once the budget is used up."""
        self._left -= characters
        if self._left < 0:
            raise LimitError("The page's markup expands past the limit of 200 MB.")
