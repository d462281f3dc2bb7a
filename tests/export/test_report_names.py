import argparse

import pytest

from export.cli.reports import report_argument


def test_a_report_takes_the_place_only_of_a_report(tmp_path):
    page = tmp_path / "index.html"
    page.write_text('<!doctype html>\n<meta name="generator" content="edge-export">')
    assert report_argument(str(page)) == str(page)
    page.write_text("<!doctype html>\n<title>My holiday</title>")
    with pytest.raises(argparse.ArgumentTypeError, match="left alone"):
        report_argument(str(page))
