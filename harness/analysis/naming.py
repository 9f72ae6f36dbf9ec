"""Display names of tasks and sizes, and slugs for file names and LaTeX labels."""

import math
import re
from collections import Counter

from harness.evaluation.tasks import get_task
from harness.jobs.cell import Size


def format_task(task_name: str) -> str:
    return get_task(task_name).display_name


def format_size(size: Size, ways: int = 0) -> str:
    if ways:
        return f"{ways}-way {size}-shot"
    return size if size == "all" else f"{size:,}"


def get_size_sort_key(size_and_ways: tuple[Size, int]) -> tuple[int, float]:
    size, ways = size_and_ways
    return ways, math.inf if size == "all" else size


class SlugGenerator:
    """Generates slugs, and numbers a repeated one so that all are unique."""

    def __init__(self) -> None:
        self._counts = Counter[str]()

    def generate_slug(self, text: str) -> str:
        slug = "-".join(re.findall(r"[a-z0-9]+", text.lower().replace(",", "")))[:100]
        self._counts[slug] += 1
        return slug if self._counts[slug] == 1 else f"{slug}--{self._counts[slug]}"
