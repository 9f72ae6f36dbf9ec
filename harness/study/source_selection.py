"""Select the held-out languages of a few-shot split, and the source corpora of a target."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from harness.datasets.corpus_spec import CorpusSpec
from harness.errors import UserError
from harness.study.schema import Grid


def select_held_out_languages(specs: Sequence[CorpusSpec], ways: int, seed: int) -> set[str]:
    """Sample `ways` languages of `specs`, round-robin over their scripts."""
    scripts = {spec.language: spec.script for spec in specs}
    if ways >= len(scripts):
        raise UserError(
            f"ways: holding out {ways} of {len(scripts)} languages leaves none to meta-train on;"
            " add corpora, or give sources"
        )
    by_script: dict[str, list[str]] = {}
    sort_keys = {spec.language: spec.language_sort_key for spec in specs}
    languages = sorted(scripts, key=sort_keys.__getitem__)
    for language in np.random.RandomState(seed).permutation(languages).tolist():
        by_script.setdefault(scripts[language], []).append(language)
    interleaved = itertools.chain.from_iterable(itertools.zip_longest(*by_script.values()))
    return set(itertools.islice(filter(None, interleaved), ways))


def select_sources(
    target: CorpusSpec, grid: Grid, held_out_languages: Iterable[str]
) -> list[CorpusSpec]:
    """Return the sources of `grid`, except those in `target`'s language or `held_out_languages`."""
    excluded_languages = {target.language, *held_out_languages}
    sources = {entry.spec.name: entry.spec for entry in grid.sources or grid.corpora}
    if grid.same_script and (
        without_script := [spec.name for spec in (target, *sources.values()) if not spec.script]
    ):
        raise UserError(*(f"same_script: give '{name}' a script" for name in without_script))
    return [
        source
        for _, source in sorted(sources.items())
        if source.language not in excluded_languages
        and (not grid.same_script or source.script == target.script)
    ]
