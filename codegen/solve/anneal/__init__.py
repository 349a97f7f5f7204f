"""Improves the order and the registers of a stretch of code by simulated annealing.

It times each move on the model's out-of-order machine, which neither solver can express.
"""
