"""The methods of L. Lyu, "Spam elimination and bias correction", Louisville, 2018, one file each.

Equation, table and algorithm numbers in this package are that dissertation's.
"""

from streamer.methods.base import Estimate, Method, Votes
from streamer.methods.registry import METHODS, find_method

__all__ = ["METHODS", "Estimate", "Method", "Votes", "find_method"]
