"""The specification of a corpus: its location, its language and how to read it."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from harness.corpora.files import SplitFiles, find_files, list_skipped_files
from harness.corpora.sentences import ColumnSpec
from harness.datasets.catalogue import get_catalogue, get_languages
from harness.datasets.releases import Release
from harness.errors import UserError

type CorpusLocation = Path | SplitFiles | Release


class CorpusSpec(NamedTuple):
    name: str
    language: str
    language_sort_key: str  # orders the languages before a seed samples them
    family: str
    script: str
    location: CorpusLocation
    release: str | None  # the release that the study requests
    split_names: Sequence[str]  # the official splits to read; all if empty
    columns: ColumnSpec
    resplit: bool
    embedded: bool  # whether it is a sample that ships with the package
    auxiliary: CorpusSpec | None  # the corpus that provides the UPOS labels
    vectors_file: Path | None
    text_files: list[Path]  # raw text for word2vec

    @property
    def files(self) -> SplitFiles:
        """The files of each split. A `Release` must be fetched first."""
        files = find_files(self._path) if self._path else self.location
        assert isinstance(files, dict)
        if missing := [split for split in self.split_names if split not in files]:
            available = " and ".join(files)
            raise UserError(
                f"corpus '{self.name}' has no {missing[0]} split to use, only {available}"
            )
        return {split: files[split] for split in self.split_names or files}

    @property
    def warnings(self) -> list[str]:
        """Messages about skipped files, and about a `release` that the path does not confirm."""
        warnings = list_skipped_files(self._path) if self._path else []
        location, release = self.location, self.release
        if release and isinstance(location, Path) and release.lstrip("r") not in str(location):
            warnings.append(f"{location} is read as {self.name}, and may not be release {release}")
        return warnings

    @property
    def _path(self) -> Path | None:
        if isinstance(self.location, Release):
            return self.location.directory
        return self.location if isinstance(self.location, Path) else None


def infer_language(corpus_name: str, file: Path | None) -> str:
    """Infer the language from `corpus_name` or the path of `file`; default to `corpus_name`."""
    if entry := get_catalogue().get(corpus_name):
        return entry["language"]
    for name in (corpus_name, file.parent.name if file else ""):
        if treebank := re.fullmatch(r"UD_([^-]+)(-.+)?", name):
            return treebank[1].replace("_", " ")
    if file and (code := re.match(r"([a-z]{2,3})(_\w+)?-ud-", file.name)):
        return code[1]
    if file and (code := re.search(r"/(en|de|it|nl)/gold(/|$)", file.as_posix())):  # the PMB
        return code[1]
    return corpus_name


def normalize_language(language: str) -> str:
    """Return the catalogue's name for `language`, so that a code and a name count as one."""
    for name, properties in get_languages().items():
        if language.casefold() in (name.casefold(), properties["code"]):
            return name
    return language
