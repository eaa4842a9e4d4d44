"""A seeded part of the calibration of individual differences."""

from calibration.transport import measure


def test_clones_keep_the_rates_and_planted_axes_are_found():
    rates = {rate.result: rate for rate in measure(quick=True)}
    assert [fault for rate in rates.values() for fault in rate.faults()] == []
    assert rates["transport_details.p"].errors[0.05] > 0.02
    assert rates["personal_axes.reliable"].power > 0.5
