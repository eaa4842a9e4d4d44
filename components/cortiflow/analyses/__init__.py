"""What is made of the fitted models: a folder for each analysis, and in `registry` the list of them.

A stage's key covers all that its module imports, its packages included, so the `__init__` modules here import nothing.
"""
