"""Individual differences in a model's weights, by optimal transport (Visconti di Oleggio Castello et al., 2025).

`paper` has the paper's mathematics, `noise` the tests of it against each subject's noise, and `words` what describes
an axis. `stages` run them, `tasks` plans those, and `section` is the report's part. Users import `cortiflow.transport`.
"""
