"""Validate a user-defined method or meta-learner, and describe it like a built-in one."""

import typing

from harness.errors import UserError
from harness.jobs.lesson import Method
from harness.jobs.meta_training import MetaLearnerSpec
from harness.methods.built_in import AnyMethodSpec
from harness.methods.method_spec import MethodSpec
from harness.models.settings import MetaSettings
from harness.plugins.class_reference import ClassReference
from harness.plugins.class_validation import check_attribute_spelling, load_subclass, validate_value


def build_method_spec(reference: ClassReference) -> AnyMethodSpec:
    from harness.training.episodes import MetaLearner  # only such a study imports torch

    name, cls = reference.name, load_subclass(reference, Method, MetaLearner)
    if hasattr(cls, "defaults"):
        raise UserError(f"{name}.defaults: only a model has them; use the study's `settings`")
    declarations = typing.get_type_hints(Method)
    check_attribute_spelling(cls, [*declarations, "every_source"])

    if issubclass(cls, MetaLearner):
        if cls.step is MetaLearner.step:
            raise UserError(f"{name} needs a method step(self, episodes)")
        return MetaLearnerSpec(
            name=name,
            description="",
            class_reference=reference,
            setting_names=tuple(vars(MetaSettings())),
            cost=1,
            every_source=cls.every_source,
        )

    if cls.train is Method.train and not cls.auxiliary:
        raise UserError(f"{name} needs a method train(self, lesson)")
    for attribute, class_variable in declarations.items():
        (annotation,) = typing.get_args(class_variable)
        validate_value(f"{name}.{attribute}", annotation, getattr(cls, attribute))
    if cls.silver and not cls.auxiliary:
        raise UserError(f"{name} asks for silver labels, so it must set `auxiliary` too")
    return MethodSpec(
        name=name,
        description="",
        auxiliary=cls.auxiliary,
        test_labels=cls.silver,
        class_reference=reference,
    )
