import pytest
from expected import Expected, grouped, total


def events_of(warehouse, deliveries, **facts):
    rows = []
    for own in grouped(deliveries, "event_id").values():
        last = max(own, key=lambda x: x["loaded_at"])
        rows.append(
            last | {"deliveries": len(own)} | {x: holds(last) for x, holds in facts.items()}
        )
    return Expected(
        warehouse,
        "fct_events",
        ["event_id"],
        rows,
        event_id="integer",
        occurred_at="timestamp",
        loaded_at="timestamp",
        event_type="text",
        value_cents="integer",
        is_deleted="boolean",
    )


def days_of(warehouse, events):
    kept = [x | {"day": x["occurred_at"].date()} for x in events.rows if not x["is_deleted"]]
    rows = (
        {
            "day": day,
            "event_type": kind,
            "events": len(own),
            "value_cents": total(own, "value_cents"),
        }
        for (day, kind), own in grouped(kept, "day", "event_type").items()
    )
    columns = {"day": "date", "event_type": "text", "events": "integer", "value_cents": "integer"}
    return Expected(warehouse, "rpt_daily_events", ["day", "event_type"], rows, **columns)


@pytest.fixture(scope="module")
def events(warehouse):
    return events_of(warehouse, warehouse.rows("web.events"))


@pytest.fixture(scope="module")
def days(warehouse, events):
    return days_of(warehouse, events)


@pytest.fixture(scope="module")
def later(warehouse):
    before, after = warehouse.rows("web.events"), warehouse.later.rows("web.events")
    known, left = ({x["event_id"] for x in rows} for rows in (before, after))
    mark = max(x["loaded_at"] for x in before)
    return events_of(
        warehouse.later,
        [*before, *after],
        purged=lambda x: x["event_id"] not in left,
        fresh=lambda x: x["event_id"] not in known and x["occurred_at"] > mark,
        late=lambda x: x["event_id"] not in known and (mark - x["occurred_at"]).days > 30,
        same_load=lambda x: x["event_id"] not in known and x["loaded_at"] == mark,
        corrected=lambda x: x["event_id"] in known and x["loaded_at"] > mark,
    )


@pytest.fixture(scope="module")
def later_days(warehouse, later):
    return days_of(warehouse.later, later)


def test_events_columns(events):
    events.has_its_columns()


def test_one_row_for_an_event(events):
    events.has_its_grain()


def test_events_rows(events):
    events.has_its_rows()


def test_the_latest_delivery_holds(events):
    events.agrees(where=lambda x: x["deliveries"] > 1)


def test_a_deleted_event_keeps_its_row(events):
    events.agrees(where=lambda x: x["is_deleted"])


def test_it_stays_incremental(events):
    events.is_a("incremental")


def test_events_after_a_second_build(events):
    events.is_the_same_again()


def test_days_columns(days):
    days.has_its_columns()


def test_one_row_for_a_day_and_type(days):
    days.has_its_grain()


def test_days_rows(days):
    days.has_its_rows()


def test_the_figures_of_a_day(days):
    days.agrees()


def test_days_after_a_second_build(days):
    days.is_the_same_again()


def test_later_one_row_for_an_event(later):
    later.has_its_grain()


def test_later_every_event(later):
    later.has_its_rows()


def test_later_a_new_event(later):
    later.agrees(where=lambda x: x["fresh"])


def test_later_an_event_that_is_months_late(later):
    later.agrees(where=lambda x: x["late"])


def test_later_the_rest_of_a_load(later):
    later.agrees(where=lambda x: x["same_load"])


def test_later_a_correction(later):
    later.agrees(where=lambda x: x["corrected"] and not x["is_deleted"])


def test_later_a_deletion(later):
    later.agrees(where=lambda x: x["corrected"] and x["is_deleted"])


def test_later_what_was_purged_is_kept(later):
    later.agrees(where=lambda x: x["purged"])


def test_later_a_day_that_lost_all_its_events(later_days):
    later_days.has_its_rows()


def test_later_the_figures_of_a_day(later_days):
    later_days.agrees()
