"""Individual differences by optimal transport between weights (Visconti di Oleggio Castello et al., 2025)."""

from typing import TYPE_CHECKING

from cortiflow.lazy import exports

if TYPE_CHECKING:
    from cortiflow.analyses.transport.paper.functions import (
        Moments,
        adjust_weights,
        dev,
        leave_one_out_dev,
        personal_axes,
        transport_map,
        voxel_dev,
    )

__all__ = ["Moments", "adjust_weights", "dev", "leave_one_out_dev", "personal_axes", "transport_map", "voxel_dev"]
__getattr__ = exports("cortiflow.analyses.transport.paper.functions", __all__)
