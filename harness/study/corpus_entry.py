"""The schema of one corpus in a study. docs/data.md describes each key."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, PlainValidator, ValidationInfo, model_validator

from harness.corpora.files import SPLIT_NAMES, SplitFiles, find_files, get_stem
from harness.corpora.layout import ColumnReference
from harness.corpora.sentences import ColumnSpec
from harness.datasets.catalogue import STUDIES_DIRECTORY, get_catalogue, get_languages
from harness.datasets.corpus_spec import (
    CorpusLocation,
    CorpusSpec,
    infer_language,
    normalize_language,
)
from harness.datasets.releases import Release, locate_corpus
from harness.errors import UserError
from harness.study.fields import (
    SCALAR_OR_LIST,
    ExistingPath,
    ExistingPaths,
    StrictModel,
    check_exists,
    require_one_of,
)

CORPUS_FILE_KEYS = ("path", *SPLIT_NAMES)
PATH_KEYS = (*CORPUS_FILE_KEYS, "vectors", "text")
PATH_PATTERN = re.compile(
    r"/|\.(conll(up?)?|cupt|[ct]sv|txt|jsonl?|parquet)\b"
)  # distinguishes a path from a corpus name


def _check_safe_name(name: str) -> str:
    # Task names become part of file names and tables, and releases part of URLs.
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise ValueError(f"'{name}' should have only letters, digits, dots, _ and -")
    return name


def _check_is_file(path: Path) -> Path:
    if check_exists(path).is_dir():
        raise ValueError(f"{path} is a directory, not a file")
    return path


def _validate_column(value: object) -> ColumnReference:
    if isinstance(value, str) and value.isdecimal():
        value = int(value)
    if (type(value) is int and value >= 1) or (isinstance(value, str) and value):
        return value
    raise ValueError(f"should be a column number from 1, or a column name; found {value!r}")


SafeName = Annotated[str, AfterValidator(_check_safe_name)]
SplitName = Annotated[str, require_one_of("split", SPLIT_NAMES)]
ExistingFile = Annotated[Path, AfterValidator(_check_is_file)]
Column = Annotated[ColumnReference, PlainValidator(_validate_column)]
LabelName = Annotated[str, Field(coerce_numbers_to_str=True, pattern=r"^[^\t\n]+$")]


class ColumnKeys(StrictModel):
    """The keys that say how to read a file. Those of a grid are the defaults of its corpora."""

    columns: dict[SafeName, Column] = Field({})
    word_column: Column | None = None
    label_names: dict[SafeName, list[LabelName]] = Field({})
    spans: dict[SafeName, bool] = Field({})

    def build_column_spec(self, defaults: ColumnKeys) -> ColumnSpec:
        label_names = defaults.label_names | self.label_names
        return ColumnSpec(
            tasks=tuple(sorted((defaults.columns | self.columns).items())),
            word=self.word_column or defaults.word_column,
            label_names=tuple((task, tuple(label_names[task])) for task in sorted(label_names)),
            spans=tuple(sorted((defaults.spans | self.spans).items())),
        )


class CorpusEntry(ColumnKeys):
    name: str | None = None
    language: str | None = None
    family: str | None = None
    script: str | None = None
    path: ExistingPath | None = None
    train: ExistingPaths = Field([])
    dev: ExistingPaths = Field([])
    test: ExistingPaths = Field([])
    release: SafeName | None = None
    use: Annotated[list[SplitName], SCALAR_OR_LIST] = Field([])
    resplit: bool = False
    auxiliary: CorpusEntry | None = None
    vectors: ExistingFile | None = None
    text: Annotated[list[ExistingFile], SCALAR_OR_LIST] = Field([])

    _spec: CorpusSpec

    @property
    def spec(self) -> CorpusSpec:
        return self._spec

    def apply_column_defaults(self, defaults: ColumnKeys) -> None:
        self._spec = self._spec._replace(columns=self.build_column_spec(defaults))

    def unify_language(self, spellings: dict[str, str]) -> None:
        """Adopt the spelling that `spellings` has for the case-folded language, or add this one."""
        language = spellings.setdefault(self._spec.language.casefold(), self._spec.language)
        self._spec = self._spec._replace(language=language)
        if self.auxiliary:
            self.auxiliary.unify_language(spellings)
            self._spec = self._spec._replace(auxiliary=self.auxiliary.spec)

    @model_validator(mode="after")
    def resolve_spec(self, info: ValidationInfo) -> Self:
        files = {split: paths for split in SPLIT_NAMES if (paths := getattr(self, split))}
        self._check_key_combination(files)
        data_directory = info.context and info.context.data_directory
        try:
            location = (
                self.path or files or locate_corpus(str(self.name), self.release, data_directory)
            )
            self._spec = self._build_spec(location)
            if not isinstance(location, Release):
                self._spec.files  # noqa: B018 (reports a missing split with the study's errors)
        except UserError as error:
            raise ValueError(str(error)) from None
        return self

    def _check_key_combination(self, files: SplitFiles) -> None:
        resolved_paths = [path.resolve() for paths in files.values() for path in paths]
        if len(set(resolved_paths)) < len(resolved_paths):
            raise ValueError("one file is given twice among train, dev and test")
        if self.path and files:
            raise ValueError("give either path, or train, dev and test")
        if not (self.name or self.path or files):
            raise ValueError("give a name, a path, or train, dev and test")
        if self.release and (self.path or files):
            raise ValueError("release picks an official corpus by name, so give no files with it")
        if self.vectors and self.text:
            raise ValueError("give either vectors, or text to train them on")
        if self.auxiliary and self.auxiliary.auxiliary:
            raise ValueError("an auxiliary corpus cannot have an auxiliary corpus")

    def _build_spec(self, location: CorpusLocation) -> CorpusSpec:
        """Complete the entry from the paths in `location` and from the catalogue."""
        name, first_file = self.name or "", None
        if not isinstance(location, Release):
            files = find_files(location) if isinstance(location, Path) else location
            first_file = next(iter(files.values()))[0]
            if not name:
                name = get_stem(location) if isinstance(location, Path) else first_file.parent.name
        language = normalize_language(self.language or infer_language(name, first_file))
        language_properties = get_languages().get(language, {})
        return CorpusSpec(
            name=name,
            language=language,
            # Title case, so that the case of `language` changes no few-shot split or job id.
            language_sort_key=language.title() if self.language else language,
            family=self.family or language_properties.get("family", ""),
            script=self.script or language_properties.get("script", ""),
            location=location,
            release=self.release,
            split_names=[split for split in SPLIT_NAMES if split in self.use],
            columns=self.build_column_spec(defaults=self),
            resplit=self.resplit,
            embedded=bool(first_file and first_file.is_relative_to(STUDIES_DIRECTORY)),
            auxiliary=self.auxiliary.spec if self.auxiliary else None,
            vectors_file=self.vectors,
            text_files=self.text,
        )


def resolve_corpus_paths(entry: Any, directory: Path) -> Any:
    """Return the unvalidated `entry` as a mapping, with its paths resolved against `directory`."""

    def resolve_path(value: Any) -> Any:
        if isinstance(value, list):
            return [resolve_path(item) for item in value]
        is_path = value and isinstance(value, str)
        return os.path.abspath(directory / os.path.expanduser(value)) if is_path else value

    if isinstance(entry, str):
        is_local = entry not in get_catalogue() and os.path.exists(resolve_path(entry))
        entry = {"path" if is_local or PATH_PATTERN.search(entry) else "name": entry}
    if not isinstance(entry, dict):
        return entry
    if "auxiliary" in entry:
        entry = entry | {"auxiliary": resolve_corpus_paths(entry["auxiliary"], directory)}
    return entry | {key: resolve_path(entry[key]) for key in PATH_KEYS if key in entry}
