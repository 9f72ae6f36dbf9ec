"""Arrays that one job passes to another."""

from typing import Any, NamedTuple

from numpy.typing import NDArray


class NamedArrays(NamedTuple):
    """Arrays and lists of row names, which can be stored without pickle.

    - Word vectors have `names["words"]` and `arrays["vectors"]`. The optional `names["basis"]`
      lists the words whose mean centers them.
    - A checkpoint has a network's vocabulary in `names` and its state dict in `arrays`.
    - Encoder features have `names["sentences"]` and `arrays["features"]`.
    """

    names: dict[str, list[str]]
    arrays: dict[str, NDArray[Any]]
