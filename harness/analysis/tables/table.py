"""The `Table` type, its entries, and the splitting of a table that is too wide."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:  # `harness --help` imports this module
    from harness.analysis.config import PublishedScore


class Entry(NamedTuple):
    text: str = ""
    marks: str = ""
    sd: str = ""  # the formatted standard deviation
    style: Literal["", "best", "small", "published"] = ""

    def __str__(self) -> str:
        return self.text + self.marks + (self.sd and f" ± {self.sd}")


EntryRow = list[Entry]
BLANK, MISSING = Entry(), Entry("–")
INCOMPLETE_MARK, FLOOR_MARK = "†", "‡"


class Table(NamedTuple):
    title: str
    header: list[str]
    blocks: list[list[EntryRow]]  # the rows of a block are never separated
    caption: str
    name_column_count: int  # leading columns that name the row
    repeated_column_count: int  # leading columns that every part of a split table has

    @property
    def rows(self) -> list[EntryRow]:
        return [row for block in self.blocks for row in block]

    def split_columns(self, widths: Sequence[float], max_width: float) -> Iterator[Table]:
        """Yield parts of at most `max_width`, given the column `widths`."""
        start = self.repeated_column_count
        for part in partition_evenly(widths[start:], max_width - sum(widths[:start])):
            columns = [*range(start), *(start + index for index in part)]
            blocks = [[[row[i] for i in columns] for row in block] for block in self.blocks]
            yield self._replace_blocks(blocks)._replace(header=[self.header[i] for i in columns])

    def move_deviations_below(self) -> Table:
        """Return a narrower table, with the standard deviations in separate rows."""

        def split_row(row: EntryRow) -> Iterator[EntryRow]:
            yield [entry._replace(sd="") for entry in row]
            yield [Entry(entry.sd and f"± {entry.sd}", style="small") for entry in row]

        return self._replace_blocks(
            [[half for row in block for half in split_row(row)] for block in self.blocks]
        )

    def _replace_blocks(self, blocks: list[list[EntryRow]]) -> Table:
        """Return a copy with `blocks`, without the rows that have no number."""

        def has_number(row: EntryRow) -> bool:
            return any(entry.text for entry in row[self.name_column_count :])

        return self._replace(blocks=[list(filter(has_number, block)) for block in blocks])


def partition_evenly(sizes: Sequence[float], limit: float) -> list[range]:
    """Split the indices of `sizes` into the fewest, most even ranges that each fit `limit`."""

    def partition_greedily(capacity: float) -> list[range]:
        starts, used = [0], 0.0
        for index, size in enumerate(sizes):
            if index and used + size > capacity:
                starts, used = [*starts, index], 0
            used += size
        return list(map(range, starts, [*starts[1:], len(sizes)], strict=True))

    min_part_count = len(partition_greedily(limit))
    candidates = (partition_greedily(limit * percent / 100) for percent in range(50, 101, 2))
    return next(parts for parts in candidates if len(parts) <= min_part_count)


def build_score_entry(
    score: float, sd: float, complete: bool, competing_scores: Iterable[float], fails_floor: bool
) -> Entry:
    """Format `score`. `competing_scores` are the complete scores, which cover the same cells."""
    rounded = [round(competitor, 2) for competitor in competing_scores]
    is_best = complete and len(rounded) > 1 and round(score, 2) == max(rounded)
    return Entry(
        text=f"{score:.2f}",
        marks=INCOMPLETE_MARK * (not complete) + FLOOR_MARK * fails_floor,
        sd="" if math.isnan(sd) else f"{sd:.2f}",
        style="best" if is_best else "",
    )


def build_published_entry(published: PublishedScore | None, baseline: str = "") -> Entry:
    """Show `published` as printed, unless it is a difference from a method besides `baseline`."""
    if not published:
        return BLANK
    if published.baseline not in ("", baseline):
        return Entry(f"{published.score:.2f}", style="published")
    sign = "+" if published.baseline and published.text[0].isdigit() else ""
    return Entry(sign + published.text, "*" * published.star, published.sd, "published")
