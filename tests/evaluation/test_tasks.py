import pickle

from harness.evaluation.metrics import ACCURACY, SPAN_F1, UFEATS
from harness.evaluation.tasks import get_task, infer_task


def test_encode_labels_drops_only_deprel_subtypes():
    values = ["nmod:poss", "_"]
    assert get_task("deprel").encode_labels(values) == ("nmod", "_")
    assert get_task("deprel", keep_subtypes=True).encode_labels(values) == ("nmod:poss", "_")
    assert get_task("xpos").encode_labels(values) == ("nmod:poss", "_")


def test_get_task_creates_a_task_for_a_user_defined_column():
    task = get_task("chunk")
    assert (task.name, task.display_name, task.conllu_column) == ("chunk", "chunk", None)
    assert (task.metrics, task.primary_metric) == ((ACCURACY,), ACCURACY)


def test_infer_task_makes_span_f1_primary_for_span_labels():
    task = infer_task(get_task("chunk"), [("B-PER", "I-PER"), ("O", "_")])
    assert (task.metrics, task.primary_metric) == ((ACCURACY, SPAN_F1), SPAN_F1)
    assert pickle.loads(pickle.dumps(task)) == task


def test_infer_task_keeps_accuracy_for_other_labels():
    assert infer_task(get_task("xpos"), [("N", "V", "I")]) == get_task("xpos")


def test_feats_in_another_notation_are_scored_by_accuracy():
    feats = get_task("feats")
    assert infer_task(feats, [feats.encode_labels(["nom|sg", "_"])]).metrics == (ACCURACY,)
    assert infer_task(feats, [feats.encode_labels(["Case=Nom", "_"])]).metrics == (UFEATS,)
