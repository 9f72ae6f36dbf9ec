"""The official UD scorer, as an oracle for accuracy."""

from udtools import udeval

OFFICIAL_NAMES = {"deprel": "LAS", "parse": "LAS", "feats": "UFeats", "lemma": "Lemmas"}


def compute_official_counts(gold_path, predicted_path, task_name):
    """Return the correct and the total word count of `task_name`."""
    files = (udeval.load_conllu_file(str(path)) for path in (gold_path, predicted_path))
    score = udeval.evaluate(*files)[OFFICIAL_NAMES.get(task_name, task_name.upper())]
    return score.correct, score.gold_total
