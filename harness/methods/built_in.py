"""The built-in methods and meta-learners. Declaring one here makes it available everywhere."""

from harness.jobs.meta_training import MetaLearnerSpec
from harness.methods.method_spec import SINGLE, MethodSpec
from harness.plugins.class_reference import ClassReference

type AnyMethodSpec = MethodSpec | MetaLearnerSpec

_SELF_TRAINING = ClassReference("harness.methods.self_training:SelfTraining")
_MAML_SETTING_NAMES = ("iterations", "inner_steps", "inner_rate", "meta_rate")

_SPECS: list[AnyMethodSpec] = [
    SINGLE,
    MethodSpec("mtl", "multi-task: the main task and UPOS, on the same N sentences"),
    MethodSpec("aux-st-ceiling", "mtl, plus the test sentences with gold UPOS", test_labels="gold"),
    MethodSpec(
        "aux-st",
        "mtl, plus the test sentences with UPOS from a tagger trained on all data",
        test_labels="tagger",
        class_reference=_SELF_TRAINING,
    ),
    MethodSpec(
        "extra-aux", "mtl, plus a test set's worth of further UPOS data", auxiliary="N+test"
    ),
    MethodSpec("extra-main", "mtl, plus a test set's worth of further main data", main="N+test"),
    MethodSpec(
        "freqbin",
        "mtl with word frequency bins in place of UPOS",
        auxiliary=None,
        class_reference=ClassReference("harness.methods.self_training:FreqBin"),
    ),
    MethodSpec(
        "aux-st-freqbin",
        "freqbin, plus the test sentences with their frequency bins",
        auxiliary=None,
        class_reference=ClassReference("harness.methods.self_training:TransductiveFreqBin"),
    ),
    MethodSpec("mtl-vectors", "mtl with word2vec vectors from the training text", vectors="train"),
    MethodSpec(
        "mtl-test-vectors",
        "mtl with word2vec vectors from the training and test text",
        vectors="train+test",
    ),
    MethodSpec(
        "aux-st-matched",
        "control: aux-st with a tagger that sees only the N sentences",
        test_labels="matched tagger",
        class_reference=_SELF_TRAINING,
        is_control=True,
        baseline="mtl",
    ),
    MethodSpec(
        "mtl-full-aux",
        "control: mtl with all the UPOS training data",
        auxiliary="all",
        is_control=True,
    ),
    MethodSpec(
        "aux-st-full",
        "control: mtl-full-aux, plus the tagged test sentences",
        auxiliary="all",
        test_labels="tagger",
        class_reference=_SELF_TRAINING,
        is_control=True,
        baseline="mtl-full-aux",
    ),
    MetaLearnerSpec(
        "maml",
        "exact second-order MAML on the sources, then adapted",
        class_reference=ClassReference("harness.methods.learners.maml:MAML"),
        setting_names=_MAML_SETTING_NAMES,
        cost=1,
    ),
    MetaLearnerSpec(
        "fomaml",
        "first-order MAML on the sources, then adapted",
        class_reference=ClassReference("harness.methods.learners.maml:FirstOrderMAML"),
        setting_names=_MAML_SETTING_NAMES,
        cost=0.4,
    ),
    MetaLearnerSpec(
        "reptile",
        "Reptile on the sources, then adapted",
        class_reference=ClassReference("harness.methods.learners.reptile:Reptile"),
        setting_names=("iterations", "inner_steps", "inner_rate", "reptile_step"),
        cost=0.4,
        every_source=True,  # section 5.5 of the meta-learning chapter (docs/citing.md)
    ),
    MetaLearnerSpec(
        "joint",
        "control: plain training on as many source sentences as MAML sees, then adapted",
        class_reference=ClassReference("harness.methods.learners.joint:Joint"),
        setting_names=("iterations", "meta_rate"),
        cost=0.2,
    ),
]

METHODS = {spec.name: spec for spec in _SPECS}
META_LEARNERS = {spec.name: spec for spec in _SPECS if isinstance(spec, MetaLearnerSpec)}
# The baseline of each control, if it has one.
CONTROLS = {
    spec.name: spec.baseline for spec in _SPECS if isinstance(spec, MethodSpec) and spec.is_control
}
