from harness.execution.resources import Resources, choose_address


def test_default_address_joins_a_cluster_only_in_a_submitted_job(monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", "127.0.0.1:6379")
    assert choose_address(None) is None
    monkeypatch.setenv("RAY_JOB_CONFIG_JSON_ENV_VAR", "{}")
    assert choose_address(None) == "auto"


def test_gpu_share_fits_exactly_workers_per_gpu_on_a_gpu():
    for count in range(1, 100):
        share = round(10_000 * Resources(workers_per_gpu=count).gpu_share)
        assert count * share <= 10_000 < (count + 1) * share
