"""Self-play PPO on `make_batch`: one network plays both seats of any board game.

python examples/selfplay_ppo.py --game connect_four --device cpu
"""

import argparse
import math

import torch
from torch import nn

import plyground

ENVS, ROLLOUT, MINIBATCH, WIDTH = 1024, 8, 512, 256
LEARNING_RATE, CLIP = 3e-3, 0.2
# Tuned at Connect Four. A short horizon ties a loss to the block that was missed, and a large
# entropy bonus keeps self-play from narrowing to a few lines. A longer game needs a higher GAMMA.
GAMMA, LAMBDA, ENTROPY = 0.9, 0.5, 0.25


class Network(nn.Module):
    def __init__(self, game):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Flatten(),
            nn.Linear(math.prod(game.observation_shape), WIDTH),
            nn.ReLU(),
            nn.Linear(WIDTH, WIDTH // 2),
            nn.ReLU(),
            nn.Linear(WIDTH // 2, game.action_count + 1),
        )

    def forward(self, observations, masks):
        """Each action's log probability, and the value for the player to move."""
        outputs = self.layers(observations.float())
        return outputs[:, :-1].masked_fill(masks == 0, -1e9).log_softmax(1), outputs[:, -1]


class Player(plyground.Agent):
    """The network's likeliest move, for matches."""

    stateless = True

    def __init__(self, network):
        self.network = network.cpu()

    @torch.no_grad()
    def act_batch(self, observations, action_masks, seeds=None):
        log_policy, _ = self.network(torch.tensor(observations), torch.tensor(action_masks))
        return log_policy.argmax(1).numpy()


@torch.no_grad()
def collect(batch, step, network):
    """Play on from `step`. Returns the last step, and flat tensors with a row for each move."""
    moves, values, players, outcomes = [], [], [step.player], []
    for _ in range(ROLLOUT):
        log_policy, value = network(step.observation, step.action_mask)
        # The largest logit after Gumbel noise is a sample, and no device has to wait for it.
        action = (log_policy - (-torch.rand_like(log_policy).log()).log()).argmax(1)
        chosen = log_policy.gather(1, action[:, None])[:, 0]
        moves.append((step.observation, step.action_mask, action, chosen))
        step = batch.step(action)
        values.append(value)
        players.append(step.player)
        done = step.terminated | step.truncated
        last = step.final_observation, step.final_player
        outcomes.append((step.rewards, done, step.truncated, *last))
    values.append(network(step.observation, step.action_mask)[1])
    values, players = torch.stack(values), torch.stack(players)
    rewards, done, truncated, finals, seats = map(torch.stack, zip(*outcomes, strict=True))
    # A truncated game would have gone on, so its last position keeps its value.
    final_values = torch.zeros_like(values[1:])
    final_values[truncated] = network.layers(finals[truncated].float())[:, -1]
    # A value counts against the last mover only where the turn has passed to the other seat.
    advantages = plyground.advantages(
        rewards,
        values,
        players,
        done,
        GAMMA,
        LAMBDA,
        final_values=final_values,
        final_players=seats,
    )
    returns = advantages + values[:-1]
    return step, [*map(torch.cat, zip(*moves, strict=True)), advantages.ravel(), returns.ravel()]


def update(network, optimiser, rows):
    for picked in torch.randperm(ENVS * ROLLOUT, device=rows[0].device).split(MINIBATCH):
        observations, masks, actions, old, advantages, returns = (each[picked] for each in rows)
        log_policy, values = network(observations, masks)
        ratio = (log_policy.gather(1, actions[:, None])[:, 0] - old).exp()
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        gain = torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
        entropy = -(log_policy.exp() * log_policy).sum(1)
        loss = (0.5 * (values - returns) ** 2 - gain - ENTROPY * entropy).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", default="connect_four", help="a name or a spec")
    parser.add_argument("--device", default="cpu", help="cpu or cuda")
    parser.add_argument("--steps", type=int, default=16_000_000, help="the moves of both seats")
    parser.add_argument("--opponent", default="tactical", help="for the match at the end")
    parser.add_argument("--games", type=int, default=1000, help="in that match")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    torch.manual_seed(options.seed)
    game = plyground.make_game(options.game)
    settings = {"device": options.device, "opening_plies": game.opening_plies}
    batch = plyground.make_batch(game, ENVS, seed=options.seed, final_observation=True, **settings)
    network = Network(game).to(batch.device)
    optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE, fused=True)
    step, rollouts = batch.reset(), math.ceil(options.steps / (ENVS * ROLLOUT))
    for number in range(rollouts):
        # The rate falls to zero over the second half.
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(2 * (1 - number / rollouts), 1)
        step, rows = collect(batch, step, network)
        update(network, optimiser, rows)
        if (number + 1) % 100 == 0:
            print(f"{(number + 1) * ENVS * ROLLOUT:,} steps", flush=True)
    player, games = Player(network), options.games
    print(plyground.match(game, player, options.opponent, games=games, seed=options.seed))


if __name__ == "__main__":
    main()
