"""Plan searches, and inspect the data that jobs read."""

from harness.study.load import load_study
from harness.tuning.searches import plan_searches
from harness.tuning.spaces import load_spaces
from harness.tuning.tuned import SearchResult
from tests.support.helpers import write_study

SAMPLES = "[sample-english, sample-dutch, sample-hindi, sample-marathi]"
FEW_SHOT = {"corpora": SAMPLES, "tasks": "upos", "few_shot": "true", "sizes": None, "ways": 1}


def plan_test_searches(directory, **keys):
    study = load_study(str(write_study(directory, **keys)))
    return plan_searches(study, load_spaces(None, study))


def make_search_result(search, **settings):
    return SearchResult(
        cells=search.pattern,
        settings=settings,
        test_sets=search.test_sets,
        source_languages=search.source_languages,
    )


def collect_read_sentences(job):
    """Return the sentences, labelled or not, that `job` and its transitive dependencies read."""
    fields = vars(job.spec) | vars(job)
    example_sets = [*fields.get("data", {}).values(), *fields.get("sources", [])]
    for name in ("dev", "text", "target_text", "unused_text", "gold"):
        example_sets.append(fields.get(name, []))
    sentences = {example.words for examples in example_sets for example in examples}
    return sentences.union(*map(collect_read_sentences, job.dependencies.values()))
