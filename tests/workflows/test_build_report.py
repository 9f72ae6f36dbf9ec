"""The report's files in the output directory and in MLflow."""

import errno
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tarfile
from html.parser import HTMLParser
from pathlib import Path

import pandas as pd
import pytest

from harness.cli.observers import ReportPrinter
from harness.errors import UserError
from harness.workflows.build_report import write_predictions, write_report
from harness.workflows.request import StudyLocation
from harness.workflows.stored_study import open_study
from tests.support.helpers import run_harness
from tests.support.stores import (
    SPECIAL_CHARACTERS,
    create_finished_runs,
    create_planned_runs,
    open_runs,
    save_jobs,
    serve_tracking_store,
)

SMALL_STUDY = {"methods": "[mtl, single]", "seeds": "[1, 2]"}
FORMAT_1_ARCHIVE = Path(__file__).parents[1] / "fixtures/output-format-1.tar.xz"


@pytest.fixture(scope="module")
def special_name_runs(tmp_path_factory):
    """The runs of a reported study, all of whose names contain special characters."""
    name = json.dumps(SPECIAL_CHARACTERS)
    corpora = f"[{{path: bank, name: {name}, language: {name}, family: {name}}}, sample-hindi]"
    runs = create_finished_runs(
        tmp_path_factory.mktemp("special_name_runs"),
        corpora=corpora,
        variant=name,
        description=name,
        sizes="[10, 20, 9000]",
        **SMALL_STUDY,
    )
    write_report(runs, ReportPrinter())
    return runs


class ParsedPage(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.urls, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.urls += [value for key, value in attributes if key in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def read_files(directory, pattern):
    return {str(path.relative_to(directory)): path.read_bytes() for path in directory.glob(pattern)}


def test_html_report_is_self_contained_and_escapes_names(special_name_runs):
    page = ParsedPage(
        (special_name_runs.output_directory.path / "report.html").read_text(encoding="utf-8")
    )
    assert not page.tags & {"script", "link"}
    image_urls = [address for address in page.urls if not address.startswith("#")]
    assert (
        len(image_urls)
        == len(list(special_name_runs.output_directory.path.glob("figures/*.pdf")))
        == 4
    )
    assert all(address.startswith("data:image/png") for address in image_urls)
    train = special_name_runs.output_directory.path.parent / "bank/train.conllu"
    checksum = hashlib.sha256(train.read_bytes()).hexdigest()[:12]
    for expected_text in (
        f"mtl ({SPECIAL_CHARACTERS})",
        "learning_rate",
        checksum,
        "too few training sentences",
    ):
        assert expected_text in page.text


def test_csv_files_escape_formulas(special_name_runs):
    for name in ("cells", "by-language", "by-treebank", "by-family"):
        cells = (
            pd.read_csv(special_name_runs.output_directory.path / f"tables/{name}.csv", dtype=str)
            .stack()
            .dropna()
        )
        assert cells.str.startswith("'=").any()
        assert not cells.str.startswith("=").any()


def test_summary_run_stores_the_averages_tables_and_figures(special_name_runs):
    run = special_name_runs.summary_experiment.find_report_run()
    summary = pd.read_csv(special_name_runs.output_directory.path / "tables/summary.csv")
    expected = [*summary["accuracy"], *summary["delta"].dropna()]
    assert sorted(run.metrics.values()) == pytest.approx(sorted(expected))
    for pattern in ("tables/*", "figures/*", "report.html"):
        for name, content in read_files(special_name_runs.output_directory.path, pattern).items():
            assert special_name_runs.store.read_artifact(run, name) == content


def test_report_is_rewritten_only_after_a_change(tmp_path):
    runs, (*first_jobs, last_job) = create_planned_runs(tmp_path, sizes="[10, 20]")
    for job in first_jobs:
        save_jobs(runs, job)

    def write_and_identify_report(runs):
        write_report(runs, ReportPrinter())
        run_types = [run.tags["kind"] for run in runs.store.list_runs("study summary")]
        assert run_types == ["plan", "summary"]
        return runs.summary_experiment.find_report_run().id, (
            tmp_path / "out/report.html"
        ).stat().st_mtime_ns

    before = write_and_identify_report(runs)
    assert write_and_identify_report(open_runs(runs.output_directory.path)) == before
    save_jobs(runs, last_job)
    assert not set(write_and_identify_report(runs)) & set(before)

    (tmp_path / "out/figures/user-figure.png").touch()
    assert len(list(tmp_path.glob("out/figures/*"))) == 3
    write_and_identify_report(create_planned_runs(tmp_path, sizes=10)[0])
    assert [path.name for path in tmp_path.glob("out/figures/*")] == ["user-figure.png"]


def test_report_of_an_unfinished_study_needs_only_the_store(tmp_path):
    runs, jobs = create_planned_runs(tmp_path, **SMALL_STUDY)
    for job in jobs[:-1]:
        save_jobs(runs, job)
    (store_directory := tmp_path / "store_directory").mkdir()
    for name in ("mlflow.db", "artifacts"):
        (tmp_path / "out" / name).rename(store_directory / name)
    for name in ("out", "bank"):
        shutil.rmtree(tmp_path / name)

    command = ["-X", "importtime", "-m", "harness", "report", "--tracking-uri=sqlite:///mlflow.db"]
    result = subprocess.run(
        [sys.executable, *command, "--baseline=single", "--predictions"],
        cwd=store_directory,
        capture_output=True,
        text=True,
        check=True,
    )
    text = " ".join(result.stdout.split())
    assert "difference from single" in text
    assert "Unfinished: 1 of 4 cells" in text
    assert len(list(store_directory.glob("runs/study/predictions/*.conllu"))) == 3
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert imported & {"pandas", "ray", "torch"} == {"pandas"}


def test_server_store_gives_the_same_report_anywhere_and_its_outage_is_a_user_error(
    tmp_path, monkeypatch
):
    with serve_tracking_store(tmp_path / "server") as (server, address):
        runs = create_finished_runs(tmp_path, "local", address, upload_text="true", **SMALL_STUDY)
        for study_runs in (runs, open_study(StudyLocation(tmp_path / "remote", address))):
            write_report(study_runs, ReportPrinter())
            write_predictions(study_runs)
        for pattern in ("tables/*", "predictions/*", "report.html"):
            assert (
                read_files(tmp_path / "remote", pattern)
                == read_files(tmp_path / "local", pattern)
                != {}
            )
        assert len(runs.store.list_runs("study summary")) == 2

        server.kill()
        server.wait()
        monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        with pytest.raises(UserError, match=f"^cannot .* MLflow store {address}: .*refused$"):
            write_report(runs, ReportPrinter())


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="requires /dev/full")
def test_full_disk_error_names_the_file_and_preserves_the_old_report(tmp_path):
    runs = create_finished_runs(tmp_path)
    write_report(runs, ReportPrinter())
    before = read_files(tmp_path / "out", "tables/*")
    (tmp_path / "out/tables/.summary.tex.partial").symlink_to("/dev/full")
    with pytest.raises(OSError, match=r"tables/summary\.tex") as raised:
        write_report(runs, ReportPrinter(), force=True)
    assert raised.value.errno == errno.ENOSPC
    assert read_files(tmp_path / "out", "tables/*") == before


def test_output_directory_of_format_1_gives_the_same_report(tmp_path):
    """The fixture is a real run of `quick` on two corpora, with the tables written at the time."""
    with tarfile.open(FORMAT_1_ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    expected = pd.read_csv(tmp_path / "out/tables/summary.csv")
    shutil.rmtree(tmp_path / "out/tables")
    run_harness("report", "--out=out", "--predictions", cwd=tmp_path)
    actual = pd.read_csv(tmp_path / "out/tables/summary.csv")
    pd.testing.assert_frame_equal(actual[expected.columns], expected)
