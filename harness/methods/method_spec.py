"""The declaration of a method: the data that it trains on, and the class that trains."""

from dataclasses import dataclass
from typing import Literal

from harness.jobs.tagging_spec import SUPERVISED
from harness.plugins.class_reference import ClassReference


@dataclass(frozen=True)
class MethodSpec:
    """The data that the planner selects for a method, and the `Method` that trains on it."""

    name: str
    description: str
    # The training sentences of each task: the cell's N, N plus the test set's count, or all.
    main: Literal["N", "N+test"] = "N"
    auxiliary: Literal["N", "N+test", "all"] | None = "N"
    # The source of the test sentences' auxiliary labels, if they join the auxiliary data.
    test_labels: Literal["tagger", "matched tagger", "gold"] | None = None
    vectors: Literal["train", "train+test"] | None = None  # the text that word2vec trains on
    class_reference: ClassReference = SUPERVISED  # a subclass of `Method`
    is_control: bool = False  # reports list the controls in a separate table
    baseline: str | None = None  # of a control: the method that differs only in transduction

    @property
    def is_transductive(self) -> bool:
        """Whether the method reads the text to be tagged, without its labels."""
        return (
            self.test_labels in ("tagger", "matched tagger")
            or self.vectors == "train+test"
            or self.class_reference.load_class().unlabelled == "target"
        )


SINGLE = MethodSpec("single", "the main task alone", auxiliary=None)
