"""DQN against a random player at tic-tac-toe, through Tianshou's PettingZoo wrapper."""

import torch
from tianshou.algorithm import DQN, MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.algorithm.random import MARLRandomDiscreteMaskedOffPolicyAlgorithm
from tianshou.data import Collector, CollectStats, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

import plyground

ENVS = 4


def make_env():
    return PettingZooEnv(plyground.make("tic_tac_toe"))


torch.manual_seed(0)
env = make_env()
network = Net(state_shape=(3, 3, 2), action_shape=9, hidden_sizes=[64])
policy = DiscreteQLearningPolicy(model=network, action_space=env.action_space, eps_training=0.1)
learner = DQN(policy=policy, optim=AdamOptimizerFactory(lr=1e-3))
opponent = MARLRandomDiscreteMaskedOffPolicyAlgorithm(env.action_space)
algorithm = MultiAgentOffPolicyAlgorithm(algorithms=[learner, opponent], env=env)

envs, buffer = DummyVectorEnv([make_env] * ENVS), VectorReplayBuffer(2000, ENVS)
result = algorithm.run_training(
    OffPolicyTrainerParams(
        training_collector=Collector[CollectStats](algorithm, envs, buffer, exploration_noise=True),
        test_collector=Collector[CollectStats](algorithm, DummyVectorEnv([make_env] * ENVS)),
        max_epochs=1,
        epoch_num_steps=400,
        collection_step_num_env_steps=40,
        update_step_num_gradient_steps_per_sample=0.1,
        test_step_num_episodes=20,
        batch_size=32,
        multi_agent_return_reduction=lambda returns: returns[:, 0],
        show_progress=False,
        verbose=False,
    )
)
print(f"{result.train_step} steps; mean return {result.best_reward:+.2f}")
