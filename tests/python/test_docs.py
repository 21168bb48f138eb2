"""The manual's snippets, the README's and the notebook run as they stand."""

import re
import shutil
import subprocess
import sys

import nbformat
import pytest
from nbclient import NotebookClient


@pytest.mark.parametrize("page", ["docs/python.md", "README.md"])
def test_a_pages_snippets_run_without_a_warning(root, tmp_path, page):
    snippets = re.findall(
        r"^```python\n(.*?)^```", (root / page).read_text(), re.MULTILINE | re.DOTALL
    )
    (tmp_path / "page.py").write_text("\n".join(snippets))
    shutil.copytree(root / "docs/book", tmp_path / "docs/book")
    command = [sys.executable, "-W", "error::UserWarning", "page.py"]
    assert subprocess.check_output(command, cwd=tmp_path).startswith(b"10.4")


def test_the_notebook_runs_and_a_long_cell_shows_progress(root):
    notebook = nbformat.read(root / "examples/tour.ipynb", as_version=4)
    endless = """
import signal
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.alarm(3)
try:
    mithra.estimate(call, 2**60)
except KeyboardInterrupt:
    pass
"""
    notebook.cells.append(nbformat.v4.new_code_cell(endless))
    shown = []

    class Client(NotebookClient):
        def process_message(self, message, *rest):
            shown.append(message["content"].get("data", {}).get("text/html"))
            return super().process_message(message, *rest)

    Client(notebook, timeout=300).execute()
    assert notebook.cells[1].outputs[0].data["text/plain"].startswith("10.4")
    *_, last_bar, after = (html for html in shown if html is not None)
    assert re.fullmatch("<progress .*846,976 paths.*", last_bar) and after == ""
