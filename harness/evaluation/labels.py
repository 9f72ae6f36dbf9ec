"""The label types that tasks and metrics share."""

from collections.abc import Sequence

NO_LABEL = "_"  # marks a word that is neither trained on nor scored
NO_FEATURES = "∅"  # the label of a word whose FEATS is `_`, which is a value in that column
PARSE_SEPARATOR = ":"  # between HEAD and DEPREL in a label of the task `parse`

LabelSequences = Sequence[Sequence[str]]  # [sentence][word]
