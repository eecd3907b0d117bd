def late_fee(cents: int, days_late: int) -> int:
    return cents * min(2 * (days_late // 7), 25) // 100
