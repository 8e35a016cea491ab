"""The portal as a stranger installs it: into an empty environment, away from the checkout."""

import re
import subprocess
import sys
from urllib.parse import urljoin

import pytest
import requests

from tests.site import ROOT, eventually, free_port


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """Shared by both ways of installing, so that the dependencies are fetched once."""
    folder = tmp_path_factory.mktemp("environment")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    return folder


def wheel(folder):
    # By way of the source archive, which must therefore be whole too.
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True)
    [built] = folder.glob("*.whl")
    return built


def git_url(folder):
    return f"git+{ROOT.as_uri()}"


@pytest.fixture(params=[wheel, git_url])
def demo(request, environment, tmp_path):
    """The address of a running demo, and what it has printed."""
    pip = [environment / "bin" / "pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "uninstall", "--yes", "ops-portal"], check=True)
    subprocess.run([*pip, "install", request.param(tmp_path)], check=True)
    port, output = free_port(), tmp_path / "output"
    command = [environment / "bin" / "ops-portal", "demo", "--port", str(port)]
    with output.open("w") as file:
        process = subprocess.Popen(command, cwd=tmp_path, stdout=file, stderr=file)
    try:
        eventually(lambda: "paid twice" in output.read_text() or process.poll() is not None, 300)
        yield f"http://127.0.0.1:{port}", output.read_text()
    finally:
        process.terminate()
        process.wait(60)


def test_the_demo_runs_with_templates_static_files_and_turkish(demo):
    url, printed = demo
    assert "paid twice 0" in printed, printed
    username, password = re.search(r"^\s*(ops)\s+(\S+)", printed, re.MULTILINE).groups()

    browser = requests.Session()
    browser.headers["Accept-Language"] = "tr"
    login = browser.get(f"{url}/admin/")
    form = {"username": username, "password": password}
    page = browser.post(login.url, form | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]})
    assert (page.status_code, page.url) == (200, f"{url}/admin/")
    # Django has no Turkish for this one, so it comes from our catalogue or not at all.
    assert "Find an order" not in page.text
    assert "Find an order" in browser.get(page.url, headers={"Accept-Language": "en"}).text

    pages = login.text + page.text + browser.get(f"{url}/api/docs").text
    files = set(re.findall(r'"(/static/[^"]+)"', pages))
    assert {"/static/console/console.css", "/static/signin/signin.css"} <= files
    assert [file for file in files if not browser.get(urljoin(url, file)).ok] == []
