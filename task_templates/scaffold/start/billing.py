def late_fee(cents: int, days_late: int) -> int:
    return cents * 2 * (days_late // 7) // 100
