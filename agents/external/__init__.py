"""Agents from outside the package: users' classes, and the processes that run them."""
