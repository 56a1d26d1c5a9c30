"""What a learner of your own needs beside the envs: rows of recorded moves, and advantages."""
