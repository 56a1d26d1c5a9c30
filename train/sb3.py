"""Learn any game with Stable-Baselines3, by self-play: `python -m train.sb3 --game GAME`."""

import contextlib
import io
import math
import time
from collections.abc import Mapping
from typing import Any

from plyground.agents.evaluation.grading.grade import MOVE_LOSS
from plyground.agents.evaluation.results import MatchResult
from plyground.agents.fingerprint import of_spec
from plyground.agents.registry import make_agent
from plyground.agents.sb3.weights import check_same_game, save_weights, under
from plyground.envs.arrays import Array
from plyground.support.errors import warn
from plyground.support.files import write_atomically
from plyground.support.spec import format_spec
from plyground.support.tensor_files import MODEL_FILE, TensorFormat
from plyground.train.measures import Measure
from plyground.train.sb3_parts.options import Sb3Options
from plyground.train.trainer import CHECKPOINT_FILE, Trainer

ZIP_FILE = "model.zip"


class Sb3(Trainer):
    Options = Sb3Options
    options: Sb3Options
    state = ("policy", "policy.optimizer", "snapshots", "stage", "env_seconds")
    outputs = (ZIP_FILE,)
    measure_every, closing_factor = 1, 10
    earlier_format = TensorFormat("sb3 checkpoint", 1)

    def __init__(self, options: Sb3Options) -> None:
        # SB3 takes seconds to load, which neither --help nor a mistyped flag should wait for.
        from plyground.train.sb3_parts.learner import Learner

        super().__init__(options)
        self.learner = Learner(self.game, options)
        self.exits.callback(self.learner.env.close)
        self.policy, self.snapshots = self.learner.model.policy, self.learner.snapshots
        self.stage, self.env_seconds = 0, 0.0
        self._rollouts = math.ceil(options.steps / (options.envs * options.rollout))
        self._stages = min(options.stages, self._rollouts)
        self.steps = self._steps_by(self._stages)

    def inputs(self) -> dict[str, str | None]:
        inputs = super().inputs()
        for spec in self.options.opponents:
            with contextlib.closing(make_agent(spec, self.game)) as opponent:
                inputs[f"the opponent {spec}"] = of_spec(opponent)
        return inputs

    def _steps_by(self, stage: int) -> int:
        return self._rollouts * stage // self._stages * self.options.envs * self.options.rollout

    def stride(self) -> int:
        return self._steps_by(self.stage + 1) - self.step

    def train(self) -> dict[str, float]:
        env, steps, started = self.learner.env, self.stride(), time.perf_counter()
        env.seconds, env.truncated = 0.0, 0
        left = 1 - (self.done if self.options.minutes else self.stage / self._stages)
        scalars = self.learner.learn(self.stage, steps, left, self.show_progress)
        seconds = time.perf_counter() - started
        if self.stage == 0 and "games/length" not in scalars:
            warn(
                "no game ended in the first stage, and each stage starts new ones, so the learner "
                "may never see an end; raise --steps, or lower --stages or --envs"
            )
        self.stage, self.snapshots = self.stage + 1, self.learner.snapshots
        self.env_seconds += env.seconds
        self.truncated += env.truncated
        speeds = {"steps_per_second": steps / seconds, "env_share": env.seconds / seconds}
        return scalars | {f"speed/{name}": each for name, each in speeds.items()}

    def agent(self) -> Any:
        from plyground.agents.sb3.torch_agent import as_agent

        return as_agent(self.learner.model)

    def publish(self) -> None:
        free = self.options.free_on_resume
        options = {name: each for name, each in self.options.stored().items() if name not in free}
        path, archive = self.folder / MODEL_FILE, io.BytesIO()
        save_weights(path, self.agent().weights, self.game, steps=self.step, options=options)
        self.learner.model.save(archive, exclude=["_last_obs", "_last_original_obs"])
        write_atomically(self.folder / ZIP_FILE, archive.getvalue())

    def restore(self) -> None:
        super().restore()
        self.learner.add_snapshots(self.snapshots, self.folder / CHECKPOINT_FILE)
        self.learner.model.num_timesteps = self.step

    def upgrade(self, tensors: dict[str, Array], header: dict[str, Any]) -> dict[str, Any]:
        from plyground.train.checkpoint import fill_by_name

        check_same_game("it", header.get("game"), self.game)
        fill_by_name(self.policy, self.policy.optimizer, tensors, ("policy.", "adam."))
        self.snapshots = [
            each | {"weights": under(f"snapshot.{index}.", tensors)}
            for index, each in enumerate(header["snapshots"])
        ]
        tally = header["tally"]
        self.stage, self.env_seconds = tally["stage"], tally["env_seconds"]
        return {**tally, "step": tally["steps"], "seconds": tally["learning_seconds"]}

    def results(self, measures: Mapping[str, Measure]) -> dict[str, Any]:
        result: dict[str, Any] = {"game": self.game.spec, "stage": self.stage, "steps": self.step}
        result |= {"learning_seconds": self.seconds, "env_seconds": self.env_seconds}
        result |= {"matches": [], "grade": None, MOVE_LOSS: None}
        for value, interval, games, _, source in measures.values():
            if isinstance(source, MatchResult):
                entry = {"opponent": source.agents[1], "games": games, "measure": source.judged_by}
                result["matches"].append(entry | {"value": value, "interval": interval})
            elif source is not None:
                result[MOVE_LOSS if source.measure == MOVE_LOSS else "grade"] = source.to_dict()
        return result

    def suggestions(self) -> list[list[str]]:
        return [["match", self.options.game, format_spec("sb3", {"path": self.folder}), "random"]]


main = Sb3.main

if __name__ == "__main__":
    main()
