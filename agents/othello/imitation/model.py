"""The imitation model in torch, for training."""

import torch
from torch import nn

from plyground.agents.othello.imitation.examples import STYLES, Candidates
from plyground.agents.othello.imitation.move_inputs import CODES, MoveReader, make_move_reader
from plyground.agents.othello.imitation.row_sums import gather, scatter
from plyground.agents.othello.imitation.value import PATTERN_WIDTH, PHASES, make_value
from plyground.agents.othello.imitation.weights import FIRST_WIDTH, ImitationWeights, shapes
from plyground.agents.othello.training.fragments import fragment_rows
from plyground.envs.arrays import Array

# Values are learnt in this many discs, which keeps the parameters near 1.
DISCS_PER_UNIT = 16.0


class ImitationModel(nn.Module):
    """Rows are summed outside torch's graph. After `backward`, `collect` hands on their gradients.

    A batch can so be taken in parts that fit the cache, at no cost in the size of the tables.
    """

    def __init__(self, seed: int) -> None:
        super().__init__()
        generator, sizes = torch.Generator().manual_seed(seed), shapes()

        def parameter(shape: tuple[int, ...], spread: float = 0.0) -> nn.Parameter:
            return nn.Parameter(spread * torch.randn(shape, generator=generator))

        self.own_rows = parameter(sizes["patterns"])
        self.fragments = parameter((int(fragment_rows().max()) + 1, PATTERN_WIDTH), 0.01)
        self.moves = parameter(sizes["moves"], 0.005)
        # What all phases have in common learns from every position.
        self.shared_head = parameter(sizes["value_heads"][1:], 0.14)
        self.phase_heads = parameter(sizes["value_heads"])
        self.value_biases = parameter(sizes["value_biases"])
        self.first_layer = parameter(sizes["first_layer"], 0.1)
        self.second_layer = parameter(sizes["second_layer"], 0.07)
        self.second_biases = parameter(sizes["second_biases"])
        self.output = parameter(sizes["output"], 0.08)
        self.gains = nn.Parameter(torch.tensor([-1.0, 0.5]).repeat(PHASES, 1))
        self.style_biases = parameter((STYLES, FIRST_WIDTH))
        self.style_sharpness = parameter((STYLES,))
        self.value_sharpness = parameter((PHASES,))
        self._patterns = torch.empty_like(self.own_rows).numpy()
        self._sums: list[tuple[nn.Parameter, Array, torch.Tensor]] = []

    def begin_step(self) -> MoveReader:
        """Clear the gradients, and return a reader that looks ahead with the present weights."""
        for parameter in self.parameters():
            parameter.grad = (
                torch.zeros_like(parameter) if parameter.grad is None else parameter.grad.zero_()
            )
        return make_move_reader(make_value(*self._value_weights()))

    def forward(
        self, candidates: Candidates, phases: torch.Tensor, styles: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Each move's score, and its value in units for the other player."""
        after = self._sum(self.own_rows, self._patterns, candidates.after)
        before = self._sum(self.own_rows, self._patterns, candidates.before)
        first = self._sum(self.moves, self.moves.detach().numpy(), candidates.move_rows)
        parents, bent = torch.from_numpy(candidates.parents), after.relu() * after

        of_after, of_bent = (self.shared_head + self.phase_heads).T.split(PATTERN_WIDTH)
        by_phase = torch.addmm(self.value_biases, after, of_after).addmm_(bent, of_bent)
        values = by_phase.gather(1, phases[parents, None])[:, 0]

        of_after, of_bent, of_before = self.first_layer.split(PATTERN_WIDTH)
        context = torch.addmm(self.style_biases.index_select(0, styles), before, of_before)
        first = context.index_select(0, parents).add_(first)
        first = first.addmm_(after, of_after).addmm_(bent, of_bent).relu_()
        second = torch.addmm(self.second_biases, first, self.second_layer).relu_()
        scores = first @ self.output[:FIRST_WIDTH] + second @ self.output[FIRST_WIDTH:]
        lookahead_values = torch.from_numpy(candidates.lookahead_values) / DISCS_PER_UNIT
        of_values, of_lookahead = self.gains[phases].index_select(0, parents).T
        scores = scores + of_values * values + of_lookahead * lookahead_values
        return scores * self.style_sharpness.exp()[styles].index_select(0, parents), values

    def collect(self) -> None:
        while self._sums:
            table, rows, sums = self._sums.pop()
            scatter(_gradient(table), rows, _gradient(sums))

    def end_step(self) -> None:
        scatter(_gradient(self.fragments), fragment_rows(), _gradient(self.own_rows))

    @torch.no_grad()
    def weights(self, style: int) -> ImitationWeights:
        """A copy of the parameters, as they play in one style."""
        patterns, value_heads, value_biases = self._value_weights()
        # Every move picks one of the rows of its first input, so those can carry a bias.
        moves = self.moves.clone()
        moves[:CODES] += self.style_biases[style]
        sharpness = self.style_sharpness[style].exp()
        return ImitationWeights(
            patterns=patterns.copy(),
            moves=moves.numpy(),
            value_heads=value_heads,
            value_biases=value_biases,
            first_layer=self.first_layer.clone().numpy(),
            second_layer=self.second_layer.clone().numpy(),
            second_biases=self.second_biases.clone().numpy(),
            output=(sharpness * self.output).numpy(),
            gains=(sharpness / DISCS_PER_UNIT * self.gains).numpy(),
        )

    @torch.no_grad()
    def _value_weights(self) -> tuple[Array, Array, Array]:
        gather(self.fragments.detach().numpy(), fragment_rows(), self._patterns)
        self._patterns += self.own_rows.detach().numpy()
        heads = DISCS_PER_UNIT * (self.shared_head + self.phase_heads)
        return self._patterns, heads.numpy(), (DISCS_PER_UNIT * self.value_biases).numpy()

    def _sum(self, parameter: nn.Parameter, table: Array, rows: Array) -> torch.Tensor:
        sums = torch.empty(len(rows), table.shape[1])
        gather(table, rows, sums.numpy())
        if torch.is_grad_enabled():
            self._sums.append((parameter, rows, sums.requires_grad_()))
        return sums


def _gradient(tensor: torch.Tensor) -> Array:
    assert tensor.grad is not None
    return tensor.grad.contiguous().numpy()
