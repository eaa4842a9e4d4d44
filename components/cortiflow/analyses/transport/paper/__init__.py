"""The paper's mathematics, on weights alone: the map, the dEV, personal axes and categories."""
