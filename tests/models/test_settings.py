import pytest

from harness.models.settings import Settings


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [("linear", [1, 0.75, 0.25]), ("inverse", [1, 1, 1 / 1.05]), ("constant", [1, 1, 1])],
)
def test_learning_rate_follows_the_schedule(schedule, expected):
    settings = Settings(epochs=2, learning_rate=1, schedule=schedule)
    actual = [settings.compute_learning_rate(epochs) for epochs in (0, 0.5, 1.5)]
    assert actual == pytest.approx(expected)
