"""Serve MLflow's web interface for a stored study."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, Protocol

from harness.errors import UserError
from harness.tracking import web_ui
from harness.tracking.backends.sqlite_store import SqliteStore
from harness.tracking.run_records import StoredRun
from harness.tracking.store import TrackingStore
from harness.workflows.request import StudyLocation
from harness.workflows.stored_study import find_unplanned_store, open_study


class UiObserver(Protocol):
    def on_links_ready(self, run_links: Sequence[str], summary_link: str | None) -> None: ...

    def on_server_started(self) -> None: ...


class _LinkTargets(NamedTuple):
    store: TrackingStore
    experiment_ids: set[str]
    report_run: StoredRun | None


def serve_ui(location: StudyLocation, port: int | None, observer: UiObserver) -> None:
    """Serve on `port` until interrupted. A tracking server has its interface, so only link it."""
    store, experiment_ids, report_run = _find_link_targets(location)

    def report_links(base_url: str) -> None:
        observer.on_links_ready(
            [web_ui.format_runs_link(base_url, each) for each in sorted(experiment_ids)],
            web_ui.format_artifacts_link(base_url, report_run) if report_run else None,
        )

    if not isinstance(store, SqliteStore):
        report_links(str(store).rstrip("/") + "/")
        return
    token = secrets.token_urlsafe()
    with web_ui.open_listener(port) as listener, suppress(KeyboardInterrupt):
        with store.wrap_errors("open"):
            server = web_ui.create_server(store, token)
        _, bound_port = listener.getsockname()
        report_links(f"http://{web_ui.HOST}:{bound_port}/?token={token}")
        observer.on_server_started()
        server.run([listener])


def _find_link_targets(location: StudyLocation) -> _LinkTargets:
    if store := find_unplanned_store(location):
        with store.wrap_errors("open"):
            return _LinkTargets(store, {run.experiment_id for run in store.list_runs()}, None)
    runs = open_study(location)
    if not (runs.finished or runs.errors):
        raise UserError(f"{runs.store} holds no run of {runs.manifest.name} yet")
    with runs.store.wrap_errors("write to"):
        if runs.store.is_writable:
            runs.sync_store()
        # A renamed study's earlier runs stay in the experiment of its earlier name.
        experiment_ids = {run.experiment_id for run in runs.finished.values()}
        return _LinkTargets(
            store=runs.store,
            experiment_ids=experiment_ids or {runs.experiment_id},
            report_run=runs.summary_experiment.find_report_run(),
        )
