"""Detects rows that depend on each other, which a random split would put on both sides.

Each module proposes pairs of related rows and control pairs, and `resemblance` compares them.
"""
