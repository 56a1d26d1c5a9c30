"""Policies learnt with Stable-Baselines3: their network, their files, and self-play."""
