from aspectune.units import parse_duration, parse_size


def test_units():
    assert [parse_duration(text) for text in ("45s", "1h30m", "1.5 Hours")] == [45, 5400, 5400]
    assert [parse_size(text) for text in ("16GiB", "16 GB")] == [16 * 2**30, 16 * 10**9]
