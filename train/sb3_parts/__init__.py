"""The parts of the `sb3` trainer."""
