"""What the benchmarks share."""

import time
from collections.abc import Callable
from typing import Any


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    time.sleep(0.5)  # Let the other library's threads stop spinning.
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def median_of_three(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    first, result = timed(function, *arguments)
    seconds = sorted([first, *(timed(function, *arguments)[0] for _ in range(2))])
    print(f"  three runs: {', '.join(f'{value:.2f}' for value in seconds)} s")
    return seconds[1], result
