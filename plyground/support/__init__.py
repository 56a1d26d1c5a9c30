"""What is neither an env nor an agent: errors, specs, files, the console and pools of workers."""
