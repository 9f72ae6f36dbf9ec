"""The shipped studies, methods and models that `harness ls` lists."""

from harness.datasets.catalogue import list_shipped_studies
from tests.support.helpers import run_harness


def test_ls_lists_the_shipped_studies_methods_and_models(tmp_path):
    output = run_harness("ls", cwd=tmp_path)
    assert all(name in output for name in [*list_shipped_studies(), "aux-st-full", "hier-bilstm"])
