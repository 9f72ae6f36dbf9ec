"""MLflow's web interface, served from this process so that no child process can outlive it."""

import errno
import os
import socket
import warnings

import uvicorn
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from harness.errors import UserError
from harness.tracking.authentication import require_token
from harness.tracking.backends.sqlite_store import SqliteStore
from harness.tracking.run_records import StoredRun
from harness.tracking.store import VIEW_NAME

HOST, DEFAULT_PORT = "127.0.0.1", 5000
TRAINING_VIEW = "workflowType=machine_learning"  # without it, MLflow opens its GenAI view


def format_runs_link(base_url: str, experiment_id: str) -> str:
    query = f"{TRAINING_VIEW}&viewStateShareKey={VIEW_NAME}"
    return f"{base_url}#/experiments/{experiment_id}/runs?{query}"


def format_artifacts_link(base_url: str, run: StoredRun) -> str:
    return f"{base_url}#/experiments/{run.experiment_id}/runs/{run.id}/artifacts?{TRAINING_VIEW}"


def open_listener(port: int | None) -> socket.socket:
    """Listen on loopback at `port`. If it is None, use `DEFAULT_PORT` or else any free port."""
    try:
        return socket.create_server((HOST, DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return open_listener(0)
        raise UserError(f"cannot listen on port {port}: {os.strerror(error.errno or 0)}") from None


def create_server(store: SqliteStore, token: str) -> uvicorn.Server:
    os.environ.update(MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false", MLFLOW_ENABLE_AI_GATEWAY="false")
    from mlflow.server import constants

    os.environ[constants.BACKEND_STORE_URI_ENV_VAR] = store.client.tracking_uri
    os.environ[constants.ARTIFACT_ROOT_ENV_VAR] = store.artifact_root
    with warnings.catch_warnings(action="ignore"):  # about MLflow's use of Starlette
        from mlflow.server.asgi import app  # the import reads the environment

    # MLflow's chat assistant looks for language models and can run commands, and its start-up
    # hook calls Docker. Both stay off.
    async def reject_assistant_requests(scope: Scope, receive: Receive, send: Send) -> None:
        is_assistant = scope["path"].startswith("/ajax-api/3.0/mlflow/assistant")
        await (Response(status_code=403) if is_assistant else app)(scope, receive, send)

    protected_app = require_token(reject_assistant_requests, token)
    return uvicorn.Server(
        uvicorn.Config(
            protected_app, lifespan="off", log_level="critical", timeout_graceful_shutdown=2
        )
    )
