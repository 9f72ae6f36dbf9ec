import os

from harness.execution import connection


def test_scratch_directories_of_killed_runs_are_removed_and_live_ones_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "SCRATCH_ROOT", tmp_path)
    with connection._create_scratch_directory() as live_directory:
        (stale_directory := tmp_path / f"{connection.SCRATCH_PREFIX}killed").mkdir()
        (stale_directory / "lock").touch()
        for lock in tmp_path.glob("*/lock"):
            os.utime(lock, (0, 0))
        with connection._create_scratch_directory() as new_directory:
            assert set(map(str, tmp_path.iterdir())) == {live_directory, new_directory}
    assert not list(tmp_path.iterdir())
