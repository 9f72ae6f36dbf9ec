"""The options that say how to read the columns of a corpus file."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from harness.errors import UserError

if TYPE_CHECKING:  # `--help` does not import the corpora package
    from harness.corpora.sentences import ColumnSpec

TaskColumns = Annotated[
    list[str] | None,
    Option(
        "--column", metavar="TASK=N", help="A task's column, by number or name: ner=4, ner=MISC.ne."
    ),
]
WordColumn = Annotated[
    str | None, Option(metavar="N", help="The column that contains the words, by number or name.")
]
LabelNames = Annotated[
    list[str] | None,
    Option(metavar="TASK=A,B", help="The names of integer labels, from 0: ner=O,B-PER,I-PER."),
]


def build_column_spec(
    columns: TaskColumns, word_column: WordColumn, label_names: LabelNames
) -> ColumnSpec:
    from harness.corpora.sentences import ColumnSpec

    return ColumnSpec(
        tasks=tuple(map(parse_task_column, columns or ())),
        word=parse_column(word_column),
        label_names=tuple(map(parse_label_names, label_names or ())),
    )


def parse_task_column(value: str) -> tuple[str, int | str]:
    """Parse the `value` of a --column option."""
    task, _, text = value.partition("=")
    if not (task and text.strip("0") and (column := parse_column(text))):
        raise UserError(f"--column {value}: expected TASK=N, such as --column ner=4")
    return task, column


def parse_label_names(value: str) -> tuple[str, tuple[str, ...]]:
    """Parse the `value` of a --label-names option."""
    task, _, text = value.partition("=")
    names = tuple(name.strip() for name in text.split(","))
    # Brackets and quotes, as in a list copied from Python, would become part of the names.
    if not (task and all(names)) or (text.startswith("[") and text.endswith("]")):
        raise UserError(
            f"--label-names {value}: expected TASK=A,B, such as --label-names ner=O,B-PER,I-PER"
        )
    return task, names


def parse_column(value: str | None) -> int | str | None:
    """Return the column number that `value` is, or else `value`, which is a name."""
    if value and value.isdecimal() and not int(value):
        raise UserError(f"there is no column {value}; columns are counted from 1")
    return int(value) if value and value.isdecimal() else value
