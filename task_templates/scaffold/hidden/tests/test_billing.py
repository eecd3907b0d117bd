from billing import late_fee


def test_the_fee_stops_at_a_quarter():
    assert late_fee(10_000, 365) == 2_500


def test_paying_early_costs_nothing():
    assert late_fee(10_000, -3) == 0


def test_only_full_weeks_count():
    assert late_fee(10_000, 20) == 400
