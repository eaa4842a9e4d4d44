"""Every p, q, interval and verdict of Cortiflow, on data whose truth is known."""
