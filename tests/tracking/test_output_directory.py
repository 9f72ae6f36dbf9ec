import json

import pytest

from harness.errors import UserError
from harness.tracking.output_directory import OutputDirectory
from tests.support.helpers import extract_release_fixture, run_harness


def test_lock_refuses_a_second_writer(tmp_path):
    with OutputDirectory(tmp_path).acquire_lock():
        output = run_harness("run-grid", "--out", tmp_path, cwd=tmp_path, status=2)
    assert "another run is writing" in output


def test_plan_of_a_newer_format_is_refused(tmp_path):
    (tmp_path / "plan.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(UserError, match="newer harness"):
        OutputDirectory(tmp_path).read_manifest()


def test_released_plan_is_serialized_with_the_same_content(tmp_path):
    (path, *_) = extract_release_fixture(tmp_path).rglob("plan.json")
    manifest = OutputDirectory(path.parent).read_manifest()
    assert json.loads(manifest.to_json()) == json.loads(path.read_bytes())
