"""Labels that are classes.

`model` and `posterior` are the whole model but for a label's likelihood. Up to twenty classes that
is a `confusion` matrix for each worker, and past that `one_coin`.
"""
