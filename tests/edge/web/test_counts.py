import time

import pytest
from playwright.sync_api import expect

from edge.store.history import History, Series, minute_of
from tests.edge.footage import jpeg, wait_until
from tests.edge.web.person import on
from tests.edge.web.served import Served
from tests.support import run, scene


@pytest.fixture
def counted(gallery):
    """A gallery whose pipe has counted nine labels in each of the last 20 days, and whose other camera has too."""
    now = minute_of(time.time())
    for source in "-", "another":
        days = ((day, label) for day in range(1, 21) for label in range(9))
        History(str(gallery)).add(
            source, {(now - 1440 * day, Series(f"=é{label}")): day + label for day, label in days}
        )
    return gallery


def test_the_chart_and_the_download_give_what_history_prints(counted):
    with Served(counted, "--source", "-") as served:
        served.show(jpeg(scene(0)))
        total = sum(wait_until(lambda: "thing0" in (counts := served.get("state")["counts"]) and counts).values())
        downloaded = served.get("history.csv", by="day").decode("utf-8-sig")
        assert downloaded.splitlines() == run("edge-query", "history", counted, "--by", "day").stdout.splitlines()
        chart = served.get("history", by="day", periods=30)
        assert [each["label"] for each in chart["labels"]] == [*(f"=é{label}" for label in range(8, 2, -1)), None]
        assert sum(sum(each["counts"]) for each in chart["labels"]) == total == 2611
        assert served.ask("GET", "/api/history", by="week").status == 400


@on("phone")
def test_the_page_charts_the_counts_and_asks_before_a_reset(person, counted):
    with Served(counted, "--source", "-", "--timeout", 600) as served:
        served.show(jpeg(scene(0)))
        person.page.goto(served.link)
        person.sees("At most 1 in a minute")
        person.tap("Month")
        person.sees("At most 216 in a day")
        person.screenshot("chart")
        with person.page.expect_download() as download:
            person.tap(person.page.get_by_role("link", name="Download"))
        assert download.value.suggested_filename.endswith("-by-day.csv")
        person.tap("Reset")
        person.sees("Count from zero?")
        assert served.get("state")["counts"]
        person.tap(person.page.locator("#asking-yes"))
        expect(person.page.locator(".plot rect")).to_have_count(0)
    assert [History(str(counted)).totals(source).total() for source in ("-", "another")] == [0, 2610]
