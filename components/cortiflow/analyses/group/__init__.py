"""How much subjects differ in accuracy, place by place."""
