"""A model that is a Python function: text in, the reply out."""

from collections.abc import Callable

from holdover.llm import as_one_text
from holdover.llm.replies import Failure, Reply, without_reasoning


class FunctionClient:
    def __init__(self, function: Callable[[str], object]) -> None:
        self._function = function

    def ask(self, text: str, instructions: str | None) -> Reply | Failure:
        try:
            said = self._function(as_one_text(text, instructions))
        except Exception as error:
            # Only its first line, as an error often goes on to quote the input.
            return Failure(f"{type(error).__name__}: {error}".splitlines()[0])
        if not isinstance(said, str):
            return Failure(f"the function returned {type(said).__name__}, not text")
        return without_reasoning(said)

    def close(self) -> None:
        """A function cannot be stopped from outside."""
