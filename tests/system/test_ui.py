"""`harness ui`, in a real browser."""

import re
import shutil
from urllib.parse import parse_qs, quote, urlsplit

import pandas as pd
import psutil
import pytest
import requests
from playwright.sync_api import expect, sync_playwright

from harness.cli.observers import ReportPrinter
from harness.workflows.build_report import write_report
from tests.support.stores import create_finished_runs, serve_ui

OFFLINE_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def output_path(tmp_path_factory):
    runs = create_finished_runs(
        tmp_path_factory.mktemp("ui"), methods="[mtl, single]", seeds="[1, 2]"
    )
    write_report(runs, ReportPrinter())
    return runs.output_directory.path


@pytest.fixture
def page():
    """Provide a browser page that can reach only loopback, and must request no other host."""
    external_urls = []

    def abort_request(route):
        external_urls.append(route.request.url)
        route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=OFFLINE_FLAGS
        )
        page = browser.new_page(viewport={"width": 1500, "height": 900})
        page.set_default_timeout(60_000)
        page.context.route(lambda url: urlsplit(url).hostname != "127.0.0.1", abort_request)
        yield page
        browser.close()
    assert not external_urls


def test_link_opens_the_runs_and_two_methods_can_be_compared(output_path, page):
    with serve_ui("--out", output_path) as (process, (runs_link, summary_link)):
        page.goto(runs_link)
        expect(page.get_by_role("columnheader", name="accuracy").first).to_be_visible()
        for method in ("mtl", "single"):
            name = f"bank deprel hier-bilstm {method} N=10 seed=1"
            page.get_by_role("row").filter(has_text=name).get_by_label("row selection").check()
        page.get_by_role("button", name="Compare", exact=True).click()
        expect(page.get_by_text("Comparing 2 Runs").first).to_be_visible()
        rows = page.get_by_role("row")
        expect(rows.filter(has_text=re.compile(r"^method(mtlsingle|singlemtl)$"))).to_have_count(1)
        cells = pd.read_csv(output_path / "tables/cells.csv").query("seed == 1")
        for accuracy in cells["accuracy"]:
            expect(page.get_by_text(f"{accuracy:.4g}", exact=True).first).to_be_visible()

        page.goto(summary_link)
        page.get_by_text("report.html").click()
        expect(
            page.frame_locator("iframe").get_by_text("DepRel, hier-bilstm").first
        ).to_be_visible()

        server = psutil.Process(process.pid)
        assert not server.children()
        token = parse_qs(urlsplit(runs_link).query)["token"][0]
        assert token not in f"{server.cmdline()} {server.environ()} {page.url}"
        assert token not in page.evaluate("document.cookie")
        connections = server.net_connections()
        assert {c.laddr.ip for c in connections} == {"127.0.0.1"}
        assert {c.raddr.ip for c in connections if c.raddr} <= {"127.0.0.1"}
    assert process.returncode == 0


def test_requests_without_the_token_get_401(output_path):
    with (
        serve_ui("--out", output_path, "--port=0") as (_, (link, _)),
        requests.Session() as session,
    ):
        address = f"http://{urlsplit(link).netloc}"
        api = f"{address}/ajax-api/2.0/mlflow"
        assert requests.get(f"{api}/experiments/search?max_results=9").status_code == 401

        session.get(link).raise_for_status()
        query = {"experiment_ids": [re.search(r"experiments/(\d+)", link)[1]]}
        runs = session.post(f"{api}/runs/search", json=query).json()["runs"]
        run = {"run_id": runs[0]["info"]["run_id"]}
        upgrade = {"Connection": "Upgrade", "Upgrade": "websocket"}
        responses = [
            requests.post(f"{api}/runs/delete", json=run),
            requests.get(f"{address}/get-artifact", run | {"path": "predictions.json.gz"}),
            requests.get(f"{address}/static-files/favicon.ico"),
            requests.get(f"{address}/health"),
            requests.get(address, headers=upgrade),
        ]
        assert {response.status_code for response in responses} == {401}
        assert session.post(f"{api}/runs/search", json=query).json()["runs"] == runs
        assert session.get(f"{address}/ajax-api/3.0/mlflow/assistant/config").status_code == 403


def test_two_servers_stay_logged_in_in_one_browser(output_path, page):
    with (
        serve_ui("--out", output_path, "--port=0") as (_, first_links),
        serve_ui("--out", output_path, "--port=0") as (_, second_links),
    ):
        links = first_links[0], second_links[0]
        # A click on another site's page, as in a notebook, is a cross-site navigation.
        page.goto(f"data:text/html,<a href='{quote(links[0])}'>Runs</a>")
        page.get_by_text("Runs").click()
        expect(page.get_by_role("columnheader", name="accuracy").first).to_be_visible()
        page.goto(links[1])
        for link in links:
            page.goto(urlsplit(link)._replace(query="").geturl())
            page.reload()
            expect(page.get_by_role("link", name=re.compile("^bank deprel")).first).to_be_visible()
