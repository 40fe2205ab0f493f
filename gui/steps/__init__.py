"""The wizard's steps, one package per step."""
