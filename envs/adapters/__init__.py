"""The games behind the APIs of PettingZoo, Gymnasium and Stable-Baselines3."""
