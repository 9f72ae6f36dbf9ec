"""How a file is divided into sentences, words and columns."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from harness.errors import UserError

type Format = Literal[
    "conllu", "tabs", "spaces", "csv", "webanno", "jsonl", "parquet", "word/tag", "text"
]
type ColumnReference = int | str  # a 1-based number or a name, optionally followed by `.KEY`

CONLLU_NAMES = ["ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"]


@dataclass(frozen=True)
class Layout:
    """The detected layout of a file, and thus of each `Sentence.source`. Indices are 0-based.

    The field names are stored in `plan.json`.
    """

    format: Format
    width: int  # the column count
    delimiter: str = ""  # only for csv and word/tag
    names: list[str] = field(default_factory=list)  # from the header or the JSON keys
    header_line_count: int = 0  # the header, and the title and comments above it
    margin: int = 0  # the number of empty columns before the first one
    word_column: int = 0
    word_prefix: str = ""  # such as `en:`
    has_compound_tags: bool = False  # whether `a_B_PER` has the tag `B_PER`, and not `PER`
    word_id_column: int | None = None
    sentence_id_columns: list[int] = field(default_factory=list)
    ignores_blank_lines: bool = False  # since the sentence ids mark the boundaries
    # If a line is a sentence, the columns that have one item per word.
    list_columns: list[int] = field(default_factory=list)
    # A sentence's leading line that fits the columns is a comment if it starts with one of
    # `comment_markers`, unless its last cell is one of `hash_word_labels`, where "" is no label.
    comment_markers: list[str] = field(default_factory=list)
    hash_word_labels: list[str] = field(default_factory=list)
    tasks: dict[str, int] = field(default_factory=dict)  # the column index by task name
    deferred_tasks: list[str] = field(default_factory=list)  # parsed only when they are used
    keys: dict[str, str] = field(default_factory=dict)  # by task name: its key in FEATS or MISC
    label_names: dict[str, list[str]] = field(default_factory=dict)  # by task name, for integers

    @property
    def column_names(self) -> list[str]:
        return self.names or (CONLLU_NAMES if self.format == "conllu" else [])

    @property
    def has_sentence_lines(self) -> bool:
        """Whether a line holds a sentence instead of a word."""
        return bool(self.list_columns) or self.format in ("word/tag", "text")

    @property
    def label_columns(self) -> list[int]:
        """The indices of the columns that hold neither words nor ids."""
        excluded = {self.word_column, self.word_id_column, *self.sentence_id_columns}
        excluded |= {0, 1} if self.format == "webanno" else set()  # the token id and its offsets
        return [i for i in self.list_columns or range(self.width) if i not in excluded]

    def describe_column(self, index: int) -> str:
        name = self.names[index] if index < len(self.names) else ""
        return f"column {index + 1}" + (f" ({name})" if name else "")

    def find_column(self, reference: ColumnReference, purpose: str) -> tuple[int, str]:
        """Return the column index that `reference` selects, and its key or "".

        The message of a `UserError` names `purpose`, and lacks the file name.
        """
        text = str(reference)
        names = [name.casefold() for name in self.column_names]
        if isinstance(reference, str) and text.casefold() in names:
            return names.index(text.casefold()), ""
        column, _, key = text.partition(".")
        if key and column.casefold() in names:
            return names.index(column.casefold()), key
        if column.isdecimal() and 0 < int(column) <= self.width:
            return int(column) - 1, key
        if column.isdecimal():
            raise UserError(f"has {self.width} columns, so there is no column {text} for {purpose}")
        if not names:
            raise UserError(f"has no header, so give the number of column '{text}' for {purpose}")
        hint = f"; a key is written as MISC.{text} or FEATS.{text}" if "misc" in names else ""
        listing = ", ".join(filter(None, self.column_names))
        raise UserError(f"has no column '{text}' for {purpose}, only {listing}{hint}")

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON-serializable fields that differ from their defaults."""
        defaults = asdict(Layout(self.format, self.width))
        changed = {key: value for key, value in asdict(self).items() if value != defaults[key]}
        return {"format": self.format, "width": self.width} | changed
