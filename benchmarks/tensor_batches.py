"""Batches of tensors on a GPU. `benchmarks.interfaces` times them on the CPU."""

import sys
import time

import torch

import plyground

GAMES, STEPS = ("othello", "connect_four"), 200
GPU_ENVS = (1 << 10, 1 << 15, 1 << 20)


def random_actions(masks):
    return ((torch.rand(masks.shape, device=masks.device) + 1) * masks).argmax(-1)


def on_the_gpu(name, envs):
    """Millions of steps a second with random legal moves: plain, and as a CUDA graph."""
    batch = plyground.make_batch(name, envs, seed=0, device="cuda")
    masks = batch.reset().action_mask

    def advance():
        masks.copy_(batch.step(random_actions(masks)).action_mask)

    def rate(work):
        work()
        torch.cuda.synchronize()
        began = time.perf_counter()
        for _ in range(STEPS):
            work()
        torch.cuda.synchronize()
        return envs * STEPS / (time.perf_counter() - began) / 1e6

    plain, graph = rate(advance), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        advance()
    return plain, rate(graph.replay)


def main():
    if not torch.cuda.is_available():
        sys.exit("this needs a GPU that torch can use")
    print(f"| {torch.cuda.get_device_name()} | Envs | M steps a second | As a CUDA graph |")
    print("|---|--:|--:|--:|")
    for name in GAMES:
        for envs in GPU_ENVS:
            print("| {} | {:,} | {:.0f} | {:.0f} |".format(name, envs, *on_the_gpu(name, envs)))


if __name__ == "__main__":
    main()
