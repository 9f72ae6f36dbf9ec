"""Opening a stored study, and counting its cells."""

import pytest

from harness.errors import UserError
from harness.workflows.request import StudyLocation
from harness.workflows.stored_study import open_study
from harness.workflows.study_status import CellState, read_study_status
from tests.support.stores import create_finished_runs, create_planned_runs, save_jobs


def test_store_with_several_studies_requires_the_study_name(tmp_path):
    uri = f"sqlite:///{tmp_path}/shared.db"
    with pytest.raises(UserError, match="holds no study"):
        open_study(StudyLocation(tracking_uri=uri))
    for name in ("one", "two"):
        create_finished_runs(tmp_path, name, uri, name=name)
    with pytest.raises(UserError, match="give --study: one, two"):
        open_study(StudyLocation(tmp_path / "new", uri))
    with pytest.raises(UserError, match="did you mean 'two'"):
        open_study(StudyLocation(tmp_path / "new", uri, "twp"))
    assert len(open_study(StudyLocation(tmp_path / "new", uri, "two")).finished) == 1


def test_status_counts_cells_by_state_and_prints_nothing(tmp_path, capsys):
    runs, jobs = create_planned_runs(tmp_path, seeds="[1, 2, 3, 4]", sizes="[10, 9000]")
    save_jobs(runs, jobs[0])
    runs.save_failure(jobs[1], "ValueError: invalid")
    status = read_study_status(StudyLocation(tmp_path / "out"))
    expected_counts = {CellState.FINISHED: 1, CellState.FAILED: 1, CellState.PENDING: 2}
    assert status.cell_counts == {("deprel", "mtl"): expected_counts}
    assert status.job_names_by_error == {"ValueError: invalid": [str(jobs[1].cell)]}
    assert [cell.size for cell in status.skipped_cells] == [9000] * 4
    assert not capsys.readouterr().out
