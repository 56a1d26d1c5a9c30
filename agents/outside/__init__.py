"""Agents from outside the package: engines, and classes that users write."""
