"""Read and override the settings of a planned job's components, for hyperparameter searches."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from harness.models.model_spec import ModelSpec
from harness.models.settings import MetaSettings, Settings, StudySettings
from harness.plugins.class_options import apply_options, get_option_values
from harness.plugins.class_reference import ClassReference

ENCODER_RATE_SETTING = "encoder_rate"
BUILT_IN_SETTING_NAMES = frozenset(vars(StudySettings()))


def get_class_settings(reference: ClassReference) -> dict[str, Any]:
    return get_option_values(reference, BUILT_IN_SETTING_NAMES) if reference.is_user_defined else {}


def override_class(reference: ClassReference, values: Mapping[str, Any]) -> ClassReference:
    return apply_options(reference, values, BUILT_IN_SETTING_NAMES)


def override_settings[T: (Settings, MetaSettings)](settings: T, values: Mapping[str, Any]) -> T:
    """Return `settings` with those of `values` that are its fields."""
    return replace(settings, **{name: values[name] for name in values.keys() & vars(settings)})


def override_model(model: ModelSpec, values: Mapping[str, Any]) -> ModelSpec:
    encoder = model.encoder
    if encoder and encoder.learning_rate and ENCODER_RATE_SETTING in values:
        encoder = replace(encoder, learning_rate=values[ENCODER_RATE_SETTING])
    reference = override_class(model.class_reference, values)
    return replace(model, encoder=encoder, class_reference=reference)
