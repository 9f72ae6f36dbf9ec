"""The schema of a study. docs/studies.md describes each key."""

import itertools
from typing import Annotated, Any, NamedTuple, Self, cast

from pydantic import (
    AfterValidator,
    Field,
    GetPydanticSchema,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from harness.datasets.corpus_spec import CorpusSpec
from harness.evaluation.tasks import Task
from harness.jobs.cell import Size
from harness.jobs.meta_training import MetaLearnerSpec
from harness.models.settings import MetaSettings, Settings, StudySettings, build_settings
from harness.plugins.input_files import map_leaves
from harness.study.corpus_entry import ColumnKeys, CorpusEntry
from harness.study.fields import (
    NOT_EMPTY,
    SCALAR_OR_LIST,
    StrictModel,
    ValidationContext,
    drop_nulls,
    ensure_list,
    require_count_or_all,
    require_one_of,
)
from harness.study.published import Published
from harness.study.registry import Category, Registry, get_display_name

# Few-shot cells adapt for a fixed number of steps, in the same way for every model and method.
FEW_SHOT_SETTINGS = {
    "epochs": 20,
    "optimiser": "adam",
    "momentum": 0.5,
    "schedule": "linear",
    "learning_rate": 0.01,
}

# For these settings null selects the model's default. For the others, None is itself a value.
NON_NULLABLE_SETTINGS = {key for key, value in vars(StudySettings()).items() if value is not None}

Count = Annotated[int, Field(ge=1)]
Counts = Annotated[list[Count], NOT_EMPTY, SCALAR_OR_LIST]
MethodLabel = Annotated[str, AfterValidator(get_display_name)]  # a method and its variant
Variant = Annotated[str, Field(coerce_numbers_to_str=True)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


def _require_registered(category: Category) -> AfterValidator:
    return AfterValidator(lambda name, info: info.context.registry.validate_name(category, name))


def _check_directory_name(name: str) -> str:
    if not name.strip(". ") or set(name) & set("/\\") or len(name) > 100:
        raise ValueError(f"'{name}' cannot name the output directory")
    return name


def _validate_settings(
    value: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo
) -> dict[str, Any]:
    """Validate the settings in `value` without adding defaults, which depend on the model.

    An option of a plugin is validated against the type that its class declares.
    """
    registry = cast(ValidationContext, info.context).registry
    if value is None:  # a variant without changes
        return {}
    if not isinstance(value, dict):
        return validate(value)
    built_in = {key: item for key, item in value.items() if key not in registry.option_names}
    built_in = drop_nulls(map_leaves(built_in, str, str), NON_NULLABLE_SETTINGS)
    if "encoder_layers" in built_in:
        built_in["encoder_layers"] = ensure_list(built_in["encoder_layers"])
    registry.validate_options(value)
    validated = validate(built_in)
    return value | {key: getattr(validated, key) for key in built_in}


SettingOverrides = Annotated[
    dict[str, Any],
    GetPydanticSchema(lambda _, build_schema: build_schema(StudySettings)),
    WrapValidator(_validate_settings),
]
ModelName = Annotated[str, _require_registered("model")]
MethodName = Annotated[str, _require_registered("method")]


class SourceSizeLimit(NamedTuple):
    source_name: str = ""
    sentence_count: int = 0


class Grid(ColumnKeys):
    corpora: Annotated[list[CorpusEntry], NOT_EMPTY, SCALAR_OR_LIST]
    tasks: Annotated[list[str], NOT_EMPTY, SCALAR_OR_LIST]
    models: Annotated[list[ModelName], NOT_EMPTY, SCALAR_OR_LIST] = Field(["hier-bilstm"])
    methods: Annotated[list[MethodName], NOT_EMPTY, SCALAR_OR_LIST]
    sizes: Annotated[list[Annotated[Size, require_count_or_all(1)]], NOT_EMPTY, SCALAR_OR_LIST] = (
        Field(["all"])
    )
    seeds: Annotated[list[Seed], NOT_EMPTY, SCALAR_OR_LIST] = Field([1, 2, 3])
    settings: SettingOverrides = Field({})
    variant: Variant = ""
    variants: dict[Annotated[Variant, NOT_EMPTY], SettingOverrides] = Field({})
    dev_size: Annotated[Size, require_count_or_all(0)] = "all"
    with_vectors: bool = False
    resample: bool = False
    folds: Annotated[int, Field(ge=2)] | None = None
    keep_taggers: bool = False

    few_shot: bool = False
    sources: Annotated[list[CorpusEntry], SCALAR_OR_LIST] = Field([])
    ways: Counts = Field([2])
    shots: Counts = Field([5])
    same_script: bool = False
    source_sizes: dict[str, Counts] = Field({})
    meta_seed: Seed | None = None

    _registry: Registry

    @model_validator(mode="after")
    def check_key_combination(self, info: ValidationInfo) -> Self:
        self._registry = cast(ValidationContext, info.context).registry
        for entry in (*self.corpora, *self.sources):
            entry.apply_column_defaults(self)
        mappings = [self.settings, *self.variants.values()]
        keys = {key for mapping in mappings for key, value in mapping.items() if value is not None}
        unsupported = [
            f"{key} for {model}"
            for model in self.models
            for key in self.registry.models[model].unsupported_settings
            if key in keys
        ]
        source_names = {entry.spec.name for entry in self.sources or self.corpora}
        conflicts = {
            "give either folds or resample": self.folds and self.resample,
            "few-shot cells are sized by shots, not sizes": self.few_shot
            and "sizes" in self.model_fields_set,
            "several ways or shots need few_shot: true, or a grid and a variant each": (
                not self.few_shot and len(self.ways + self.shots) > 2
            ),
            "source_sizes takes the name of one source": (
                len(self.source_sizes) > 1 or set(self.source_sizes) - source_names
            ),
            f"settings: there is no {' or '.join(unsupported)}": unsupported,
        }
        if errors := [message for message, applies in conflicts.items() if applies]:
            raise ValueError("; ".join(errors))
        return self

    @property
    def registry(self) -> Registry:
        """The registry that resolves the names in `models` and `methods`."""
        return self._registry

    def is_meta_learner(self, method: str) -> bool:
        return isinstance(self.registry.methods[method], MetaLearnerSpec)

    def expand_variants(self) -> list[Self]:
        """Return a grid for each of `variants`.

        A method that reads none of the variants' settings runs once, without a variant name.
        """
        keys = {key for settings in self.variants.values() for key in settings}

        def is_varied(method: str) -> bool:
            return bool(keys - self.registry.find_unused_settings(method, self.models))

        groups = [(varied, list(g)) for varied, g in itertools.groupby(self.methods, is_varied)]
        return [
            self.model_copy(
                update={
                    "methods": methods,
                    "variant": ", ".join(filter(None, [self.variant, name])),
                    "settings": drop_nulls(self.settings | settings, NON_NULLABLE_SETTINGS),
                    "variants": {},
                }
            )
            for varied, methods in groups
            for name, settings in (self.variants if varied else {"": {}}).items()
        ]

    @property
    def source_size_limits(self) -> list[SourceSizeLimit]:
        """A limit for each source and size in `source_sizes`, or else one empty limit."""
        return [
            SourceSizeLimit(name, size)
            for name, sizes in self.source_sizes.items()
            for size in sizes
        ] or [SourceSizeLimit()]

    @property
    def meta_settings(self) -> MetaSettings:
        return build_settings(MetaSettings, self.settings)

    def build_tagger_settings(self, model: str, task: Task, size: Size) -> Settings:
        few_shot = FEW_SHOT_SETTINGS | {"batch_size": size} if self.few_shot else {}
        defaults = self.registry.models[model].get_defaults(task)
        return build_settings(Settings, {**defaults, **few_shot, **self.settings})


def _expand_all_variants(grids: list[Grid]) -> list[Grid]:
    return [variant for grid in grids for variant in grid.expand_variants()]


class Study(StrictModel):
    name: Annotated[str, AfterValidator(_check_directory_name)]
    description: str = ""
    baseline: MethodLabel | None = None
    comparisons: list[tuple[MethodLabel, MethodLabel]] = Field(
        []
    )  # pairs of a method and its baseline
    claim: Annotated[str, require_one_of("claim", ["auto", "languages", "corpora"])] = "auto"
    by_language: bool = False
    keep_subtypes: bool = False
    upload_text: bool = False  # whether a tracking server gets the text of the test sets
    published: Annotated[list[Published], SCALAR_OR_LIST] = Field([])
    grids: Annotated[list[Grid], NOT_EMPTY, AfterValidator(_expand_all_variants)]

    @model_validator(mode="after")
    def unify_languages(self) -> Self:
        """Give languages that differ only in letter case the study's first spelling."""
        spellings: dict[str, str] = {}
        for entry in self._corpus_entries:
            entry.unify_language(spellings)
        return self

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(method for grid in self.grids for method in grid.methods))

    @property
    def corpus_specs(self) -> list[CorpusSpec]:
        """The specs of each grid's `corpora` and `sources`, including repeated ones."""
        return [entry.spec for entry in self._corpus_entries]

    @property
    def _corpus_entries(self) -> list[CorpusEntry]:
        return [entry for grid in self.grids for entry in (*grid.corpora, *grid.sources)]
