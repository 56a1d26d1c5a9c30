"""Batches of tensors: on the CPU beside batches of arrays, and on a GPU if there is one."""

import statistics
import time

import torch

import plyground

GAMES = ("othello", "connect_four", "isolation", "tic_tac_toe", "dice", "coin_arena", "tsp")
ENVS, STEPS, ROUNDS = 1024, 200, 21
GPU_ENVS = (1 << 10, 1 << 15, 1 << 20)


def random_actions(masks):
    return ((torch.rand(masks.shape, device=masks.device) + 1) * masks).argmax(-1)


def replay(batch, recorded):
    """Microseconds of CPU time a step. Like a learner, it holds a step while it takes the next."""
    held, began = [batch.reset(seed=0)], time.process_time()
    for actions in recorded:
        held[0] = batch.step(actions)
    return (time.process_time() - began) / len(recorded) * 1e6


def on_the_cpu(name):
    arrays, tensors = (plyground.make_batch(name, ENVS, device=each) for each in (None, "cpu"))
    step, recorded = tensors.reset(seed=0), []
    for _ in range(STEPS):
        recorded.append(random_actions(step.action_mask))
        step = tensors.step(recorded[-1])
    plain = [each.numpy() for each in recorded]
    rounds = [(replay(arrays, plain), replay(tensors, recorded)) for _ in range(ROUNDS)]
    ratio = statistics.median(second / first for first, second in rounds)
    return *map(statistics.median, zip(*rounds, strict=True)), ratio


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
    torch.set_num_threads(1)
    print("| Game | Arrays, µs a step | Tensors | Ratio |\n|---|--:|--:|--:|")
    for name in GAMES:
        print("| {} | {:.1f} | {:.1f} | {:.2f} |".format(name, *on_the_cpu(name)), flush=True)
    if torch.cuda.is_available():
        print(f"\n| {torch.cuda.get_device_name()} | Envs | M steps a second | As a CUDA graph |")
        print("|---|--:|--:|--:|")
        for name in GAMES[:2]:
            for envs in GPU_ENVS:
                print("| {} | {:,} | {:.0f} | {:.0f} |".format(name, envs, *on_the_gpu(name, envs)))


if __name__ == "__main__":
    main()
