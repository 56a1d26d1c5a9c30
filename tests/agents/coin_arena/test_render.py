import numpy as np
import pytest

from plyground import PlygroundError, make_agent, make_game
from plyground.envs.adapters.display import Renderer
from tests.envs.playthroughs import random_game

GAME = make_game("coin_arena:width=5,height=3,ticks=9")
STATE = GAME.parse_position("A..7B/.#.../.2...")


def test_text_marks_the_region_and_names_the_target():
    agent = make_agent("partition:version=1", GAME)
    assert agent.render(STATE, 0, "ansi").splitlines() == [
        *["A : : 7 B", ": # : . .", ": 2 : . .", "tick 0 of 9, target (2, 1)"]
    ]
    assert agent.render(STATE, 1, "ansi").endswith(". 2 : : :\ntick 0 of 9, target (0, 3)")


@pytest.mark.parametrize("player", [0, 1])
@pytest.mark.parametrize("spec", ["greedy", "partition:version=3", "planner"])
def test_the_image_differs_from_the_envs_in_the_region_and_on_the_target(spec, player):
    agent, frame = make_agent(spec, GAME), GAME.picture(STATE).frame
    changed = (agent.render(STATE, player) != Renderer(GAME, "rgb_array").render(STATE)).any(-1)
    scale = changed.shape[1] / frame.width
    region, target = agent.intent(STATE.observation(player))
    corners = np.ix_(
        *(
            ((np.arange(n) + 0.12 - at) * scale).astype(int)
            for n, at in ((3, frame.y), (5, frame.x))
        )
    )
    region[target] = True
    assert np.array_equal(changed[corners], region)


def test_rendering_leaves_the_agents_play_alone():
    start, moves = GAME.initial_state(0), []
    for renders in (False, True):
        agent = make_agent("partition", GAME, seed=3)
        moves.append([])
        for _ in range(20):
            assert not renders or agent.render(start, mode="ansi")
            moves[-1].append(agent.act(start.observation(), start.action_mask()))
    assert moves[0] == moves[1]


def test_a_finished_game_is_drawn_plainly():
    *_, (_, end) = random_game(GAME, 0)
    assert make_agent("planner", GAME).render(end, mode="ansi") == str(end)


def test_a_window_is_opened_once_and_closed_with_the_agent(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    agent = make_agent("greedy", GAME)
    assert agent.render(STATE, mode="human") is None
    window = agent._window._window
    agent.render(STATE, mode="human")
    assert (agent._window._window, agent.clone()._window._window) == (window, None)
    agent.close()
    assert agent._window._window is None


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((make_game("coin_arena").initial_state(0),), "a state of coin_arena, not of"),
        ((STATE, 2), "player must be"),
        ((STATE, 0, "svg"), "unknown render mode"),
    ],
)
def test_a_mistake_is_named(arguments, cause):
    with pytest.raises(PlygroundError, match=cause):
        make_agent("greedy", GAME).render(*arguments)
