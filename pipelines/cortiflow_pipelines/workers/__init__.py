"""Computing tasks on this machine, for the engines, audits and predictions."""
