"""Fetch and read a set of corpora, parsing each file once."""

import logging
from collections.abc import Iterable
from functools import cache

from harness.corpora.corpus import Corpus
from harness.datasets.catalogue import get_languages
from harness.datasets.corpus_spec import CorpusSpec
from harness.datasets.parse_cache import read_cached_document
from harness.datasets.releases import Release
from harness.errors import UserError

logger = logging.getLogger(__name__)


def index_corpus_specs(specs: Iterable[CorpusSpec]) -> dict[str, CorpusSpec]:
    """Return the distinct `specs` by name, each preceded by its auxiliary corpus."""
    specs_by_name: dict[str, CorpusSpec] = {}
    errors = [
        f"two different corpora are called '{spec.name}'; give each a name"
        for main_spec in specs
        for spec in (main_spec.auxiliary, main_spec)
        if spec and specs_by_name.setdefault(spec.name, spec) != spec
    ]
    if errors:
        raise UserError(*errors)
    return specs_by_name


def read_corpora(
    specs: Iterable[CorpusSpec], keep_subtypes: bool
) -> dict[str, tuple[CorpusSpec, Corpus]]:
    """Return the corpora of `specs` and their auxiliary corpora, by name.

    Missing releases are downloaded first. One `UserError` reports every unreadable corpus.
    """
    specs_by_name = index_corpus_specs(specs)
    locations = (spec.location for spec in specs_by_name.values())
    if releases := [location for location in locations if isinstance(location, Release)]:
        from harness.datasets.download import fetch_releases  # `requests` is slow to import

        fetch_releases(releases)
    read_once = cache(read_cached_document)

    def read_corpus(spec: CorpusSpec) -> Corpus:
        return Corpus(
            spec.files,
            resplit=spec.resplit,
            keep_subtypes=keep_subtypes,
            read_file=lambda path: read_once(path, spec.columns),
        )

    corpora, errors, warnings = {}, [], []
    for name, spec in specs_by_name.items():
        try:
            corpora[name] = spec, (corpus := read_corpus(spec))
            logger.debug("read the corpus %s (split: %s)", name, corpus.splits.description)
            warnings += spec.warnings + corpus.notes
        except UserError as error:
            errors += error.mistakes
        if len(specs_by_name) > 1 and spec.language == name and name not in get_languages():
            warnings.append(f"{name} counts as a separate language, unless you give its `language`")
    if errors:
        raise UserError(*errors)
    for warning in dict.fromkeys(warnings):
        logger.warning("%s", warning)
    return corpora
