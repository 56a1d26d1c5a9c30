"""The parts of `train ppo`."""
