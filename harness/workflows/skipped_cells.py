"""Group the cells that a study skips, for the terminal and report.html."""

from collections import defaultdict
from collections.abc import Iterable

from harness.jobs.cell import Size
from harness.study.cell_record import SkippedCell


def group_skipped_cells(cells: Iterable[SkippedCell]) -> dict[str, list[str]]:
    """Map each heading "TASK, N=SIZE, METHODS: REASON" to the corpora that it applies to."""
    labels_by_key = defaultdict[tuple[str, Size, str, str], dict[str, None]](dict)
    for cell in cells:
        labels_by_key[cell.task, cell.size, cell.corpus, cell.reason][cell.label] = None
    corpora_by_heading = defaultdict(list)
    for (task, size, corpus, full_reason), labels in labels_by_key.items():
        reason, _, details = full_reason.partition(": ")
        heading = f"{task}, N={size}, {', '.join(labels)}: {reason}"
        corpora_by_heading[heading].append(f"{corpus} ({details})" if details else corpus)
    return corpora_by_heading
