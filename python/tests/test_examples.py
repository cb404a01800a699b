"""The programs in examples/, the docstrings, and the guide."""

import doctest
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from fastapi.testclient import TestClient
from opensearchpy import OpenSearch
from support import ROOT, ids_by, reference_key, skip

import tiebreak

EXAMPLES = ROOT / "python/examples"


def test_fastapi_pages_through_ties(
    server: str, index: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("SEARCH_URL", server)
    monkeypatch.setenv("SEARCH_INDEX", index)
    with TestClient(runpy.run_path(str(EXAMPLES / "fastapi_paging.py"))["app"]) as browser:
        pages = [browser.get("/orders").json()]
        while cursor := pages[-1]["next"]:
            pages.append(browser.get(f"/orders?cursor={cursor}").json())
        assert [hit["_id"] for page in pages for hit in page["hits"]] == ids_by("total")
        assert browser.get("/orders?cursor=x").status_code == 400


def assert_stamps_parquet(example: str, folder: Path, result: str) -> None:
    orders = pl.DataFrame({"sku": [f"größe-{n}" for n in range(25_000)], "total": range(25_000)})
    orders.write_parquet(folder / "in.parquet")
    program = [sys.executable, str(EXAMPLES / example), "in.parquet", "out", "sku"]
    subprocess.run(program, cwd=folder, check=True)
    expected = [(sku, total, *reference_key(sku)) for sku, total in orders.rows()]
    assert pl.read_parquet(folder / result).sort("total").rows() == expected


def test_polars_stamps_a_parquet_file(tmp_path: Path) -> None:
    assert_stamps_parquet("polars_parquet.py", tmp_path, "out")


def test_spark_stamps_parquet_files(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    spark = os.environ.get("TIEBREAK_TEST_PYSPARK")
    if not spark or not shutil.which("java"):
        skip("this needs Java and TIEBREAK_TEST_PYSPARK; run scripts/test")
    monkeypatch.setenv("PYTHONPATH", spark)
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    settings = "--master local[2] --conf spark.ui.enabled=false"
    monkeypatch.setenv("PYSPARK_SUBMIT_ARGS", f"{settings} pyspark-shell")
    # A short job is over before the optimising compiler has paid for itself.
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")
    assert_stamps_parquet("spark_stamp.py", tmp_path, "out/*.parquet")


@pytest.mark.parametrize("name", ["tiebreak", "tiebreak._report", "tiebreak._stamping"])
def test_the_docstrings_are_right(name: str) -> None:
    failed, attempted = doctest.testmod(sys.modules[name])
    assert (failed, attempted > 0) == (0, True)


def test_the_guide_runs(server: str) -> None:
    index = f"python-{os.getpid()}-guide"
    guide = (ROOT / "docs/guides/python.md").read_text()
    code = "".join(re.findall(r"```pycon\n(.*?)```", guide, re.DOTALL))
    code = code.replace("http://localhost:9200", server).replace('"orders"', f'"{index}"')
    session = doctest.DocTestParser().get_doctest(code, {}, "the guide", None, 0)
    try:
        failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(session)
    finally:
        OpenSearch(server).indices.delete(index=index, ignore=404)
    assert (failed, attempted > 0) == (0, True)


def test_the_stubs_describe_the_extension_module(tmp_path: Path) -> None:
    check = [sys.executable, "-m", "mypy.stubtest", "tiebreak._native"]
    subprocess.run(check, cwd=tmp_path, check=True)


def test_the_package_and_its_command_have_one_version() -> None:
    printed = subprocess.check_output([Path(sys.executable).with_name("tiebreak"), "--version"])
    assert printed.decode().split()[1] == tiebreak.__version__
