"""The models and methods that a study can name: the built-in ones and the user's plugins."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal

from harness.errors import UserError, format_unknown_name_error
from harness.jobs.meta_training import MetaLearnerSpec
from harness.methods.built_in import METHODS, AnyMethodSpec
from harness.methods.user_defined import build_method_spec
from harness.models.built_in import MODELS
from harness.models.encoders.encoder import Encoder
from harness.models.model_spec import ModelSpec
from harness.models.settings import (
    EncoderSettings,
    MetaSettings,
    Settings,
    StudySettings,
    build_settings,
)
from harness.plugins.class_options import apply_options, get_option_types
from harness.plugins.class_reference import ClassReference
from harness.plugins.class_validation import reset_file_record
from harness.plugins.source_collection import collect_class
from harness.plugins.user_errors import wrap_plugin_errors

type Category = Literal["model", "method"]

BUILT_IN_SETTINGS = vars(StudySettings()).keys()
FINE_TUNING_COST = 150  # per word, relative to `hier-bilstm`


def get_display_name(name: str) -> str:
    """Shorten `./file.py:Class` to `Class`, as tables do. A trailing ` (variant)` is kept."""
    base, bracket, variant = name.rpartition(" (") if name.endswith(")") else (name, "", "")
    return (base.rpartition(":")[2] + bracket + variant) if base else name


class Registry:
    def __init__(self) -> None:
        self.models = dict(MODELS)
        self.methods = dict(METHODS)
        self.option_names: set[str] = set()  # the settings that plugins add
        self._plugins: list[ClassReference] = []
        self._plugin_errors: dict[tuple[Category, str], str] = {}
        # A validation can import the user's modules again, so each runs once.
        self._validated_models: dict[tuple[str, Settings], ModelSpec] = {}
        self._validated_learners: dict[str, ClassReference] = {}

    def register_plugin(self, category: Category, location: str) -> None:
        """Load the class at `location`, such as `./file.py:Class`.

        An error is deferred to `validate_name`, so that it is reported with the study's others.
        """
        try:
            with wrap_plugin_errors(reference := collect_class(location)):
                registered = self._add_spec(category, reference)
                self.option_names |= get_option_types(reference, BUILT_IN_SETTINGS).keys()
            if registered.class_reference != reference:
                raise UserError(
                    f"two different {category}s are called {reference.name}; rename one"
                )
            self._plugins.append(reference)
        except UserError as error:
            self._plugin_errors[category, location] = str(error)

    def validate_name(self, category: Category, name: str) -> str:
        """Return the display name of `name`, or raise `ValueError` if it is not registered."""
        if error := self._plugin_errors.get((category, name)):
            raise ValueError(error)
        if name.endswith(".py"):
            raise ValueError(f"name the class too, as in {name}:My{category.title()}")
        registered = self.models if category == "model" else self.methods
        if get_display_name(name) not in registered or name.endswith(")"):
            raise ValueError(format_unknown_name_error(category, name, registered))
        return get_display_name(name)

    def validate_options(self, settings: Mapping[str, Any]) -> None:
        """Raise `ValueError` if a plugin rejects the value of its option in `settings`."""
        try:
            for reference in self._plugins:
                with wrap_plugin_errors(reference):
                    apply_options(reference, settings, BUILT_IN_SETTINGS)
        except UserError as error:
            raise ValueError(str(error)) from None

    def find_unused_settings(self, method_name: str, model_names: Iterable[str]) -> set[str]:
        """Return the settings that only other methods and models read."""
        method = self.methods[method_name]
        specs: list[ModelSpec | AnyMethodSpec] = [
            method,
            *map(self.models.__getitem__, model_names),
        ]
        options = [
            get_option_types(spec.class_reference, BUILT_IN_SETTINGS)
            for spec in specs
            if spec.class_reference.is_user_defined
        ]
        meta_settings = method.setting_names if isinstance(method, MetaLearnerSpec) else ()
        return self.option_names.union(vars(MetaSettings())).difference(meta_settings, *options)

    def resolve_model(self, name: str, settings: Mapping[str, Any]) -> ModelSpec:
        """Return the model `name` with the options and the encoder that `settings` gives it."""
        model = self.models[name]
        if model.class_reference.is_user_defined:
            reference = apply_options(model.class_reference, settings, BUILT_IN_SETTINGS)
            model = self._validate_model(
                replace(model, class_reference=reference),
                build_settings(Settings, {**model.defaults, **settings}),
            )
        if model.needs_encoder:
            encoder = Encoder.from_settings(build_settings(EncoderSettings, settings))
            cost = FINE_TUNING_COST if encoder.learning_rate else model.cost
            model = replace(model, encoder=encoder, cost=cost)
        return model

    def resolve_method(self, name: str, settings: Mapping[str, Any]) -> AnyMethodSpec:
        """Return the method `name` with the options that `settings` gives it."""
        method = self.methods[name]
        reference = apply_options(method.class_reference, settings, BUILT_IN_SETTINGS)
        if not isinstance(method, MetaLearnerSpec):
            with wrap_plugin_errors(reference):
                reference.create_instance()
        elif reference.is_user_defined:
            reference = self._validate_learner(reference)
        return replace(method, class_reference=reference)

    def _add_spec(self, category: Category, reference: ClassReference) -> ModelSpec | AnyMethodSpec:
        """Register the class unless its name is taken, and return the spec that has the name."""
        if category == "method":
            return self.methods.setdefault(reference.name, build_method_spec(reference))
        from harness.models.user_defined import build_model_spec  # imports torch

        return self.models.setdefault(reference.name, build_model_spec(reference))

    def _validate_model(self, model: ModelSpec, settings: Settings) -> ModelSpec:
        from harness.models.user_defined import validate_model  # imports torch

        key = repr(model.class_reference.parameters), settings
        if key not in self._validated_models:
            with wrap_plugin_errors(model.class_reference):
                record = reset_file_record(model.class_reference)
                model = validate_model(model, settings)
            reference = replace(model.class_reference, opens_data_files=bool(record.hashes))
            self._validated_models[key] = replace(model, class_reference=reference)
        return self._validated_models[key]

    def _validate_learner(self, reference: ClassReference) -> ClassReference:
        from harness.models.user_defined import construct_learner  # imports torch

        if (key := repr(reference.parameters)) not in self._validated_learners:
            with wrap_plugin_errors(reference):
                record = reset_file_record(reference)
            construct_learner(reference)
            self._validated_learners[key] = replace(reference, opens_data_files=bool(record.hashes))
        return self._validated_learners[key]
