"""A test that lacks something is named at the end, and fails in CI."""

import pytest

TESTS = """
    import pytest
    from prerequisites import NO_CUDA, program

    @pytest.mark.parametrize("number", [1, 2])
    def test_data(real_data, number): pass
    def test_s3(): program("minio")
    @pytest.mark.skipif(True, reason=NO_CUDA)
    def test_cuda(): pass
    def test_plain(): pass
"""


@pytest.fixture
def bare(pytester, monkeypatch):
    """Runs pytest as on a machine that has no prerequisite."""
    monkeypatch.setenv("CORTIFLOW_TEST_DATA", "absent")
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.makepyfile(test_some=TESTS, test_module="import pytest; pytest.importorskip('absent')")
    return lambda *options: pytester.runpytest("-p", "prerequisites", "--continue-on-collection-errors", *options)


def test_the_last_lines_say_what_was_skipped_and_how_to_get_it(bare):
    result = bare()
    result.assert_outcomes(passed=1, skipped=5)
    ending = "\n".join(result.outlines[-6:])
    assert "2 skipped: CORTIFLOW_TEST_DATA names no folder. These read real data" in ending
    assert "1 skipped: minio is not on the PATH. Install" in ending
    assert "1 skipped: no CUDA device. Run" in ending


def test_in_ci_only_cuda_may_be_missing(bare):
    result = bare("--no-skips")
    result.assert_outcomes(passed=1, skipped=1, failed=1, errors=3)
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    assert "--no-skips: minio is not on the PATH. Install" in str(result.stdout)
