"""Download a corpus, or a study's corpora and encoders, into the cache."""

from dataclasses import dataclass
from pathlib import Path

from harness.datasets.catalogue import list_shipped_studies
from harness.datasets.download import fetch_releases
from harness.datasets.releases import Release, locate_corpus
from harness.errors import UserError


@dataclass(frozen=True)
class FetchResult:
    corpus_directories: list[Path]
    encoder_locations: list[str]


def fetch_data(name: str, release: str | None) -> FetchResult:
    """Download the data of `name`, which is a study or a corpus.

    `release` is the release tag of a corpus, by default the pinned one.
    """
    if _is_study(name):
        if release:
            raise UserError("--release is for one corpus; a study gives `release` in its entries")
        from harness.datasets.reading import index_corpus_specs  # these two are slow to import
        from harness.study.load import load_study

        study = load_study(name)
        locations = [spec.location for spec in index_corpus_specs(study.corpus_specs).values()]
        models = [  # resolving a model downloads its encoder
            grid.registry.resolve_model(model_name, grid.settings)
            for grid in study.grids
            for model_name in grid.models
        ]
        encoder_locations = sorted({model.encoder.location for model in models if model.encoder})
    else:
        locations = [locate_corpus(name, release, data_directory=None)]
        encoder_locations = []

    releases = [location for location in locations if isinstance(location, Release)]
    fetch_releases(releases)
    return FetchResult([each.directory for each in releases], encoder_locations)


def _is_study(name: str) -> bool:
    path = Path(name)
    return name in list_shipped_studies() or path.suffix in (".yaml", ".yml") or path.is_file()
