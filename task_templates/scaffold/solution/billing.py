def late_fee(cents: int, days_late: int) -> int:
    weeks = max(days_late, 0) // 7
    return cents * min(2 * weeks, 25) // 100
