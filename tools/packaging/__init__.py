"""Helpers for build.spec and the packaging scripts."""
