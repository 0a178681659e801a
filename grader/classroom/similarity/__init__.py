"""Finds submissions that share what is rare in their class. It runs nothing, and changes no mark.

`features` reduces a submission to a set of hashes, with the help of `dataflow`. `ranking` scores
pairs by the rare hashes that they share, and `matches` prepares the best pairs for reading.
"""
