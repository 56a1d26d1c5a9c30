"""What `plyground play` shows, and what it does with each line that is typed."""

import itertools
import sys
from collections import deque
from pathlib import Path

from plyground.agents.agent import Agent
from plyground.agents.calling import ask_in_state
from plyground.agents.evaluation.records import save_game
from plyground.agents.human import ask, check_legal, format_legal, read_move
from plyground.agents.registry import make_agent, strongest
from plyground.agents.search.searcher import Searcher
from plyground.cli import commentary
from plyground.cli.session import Session
from plyground.support.errors import PlygroundError
from plyground.support.files import user_path

_COMMANDS = """\
  hint          what the strongest shipped agent would play
  undo          take back your last move
  save [PATH]   write the game so far, for `plyground replay` or --resume
  help          this text
  quit          leave, as Ctrl-D does"""


class Prompt:
    """`record` is a file that this game may write over."""

    def __init__(self, session: Session, delay: float | None, record: Path | None) -> None:
        self._session, self._delay, self._record = session, delay, record
        self._played, self._game = session.playthrough, session.playthrough.game
        self._names = commentary.seat_names(self._game, session.players)
        self._typed_ahead: deque[int] = deque()
        self._saved_to = {record.resolve()} if record else set()
        self._adviser: Agent | None = None

    def play_out(self) -> bool:
        """Returns whether the game was finished."""
        print(f"{self._game.spec}, seed {self._played.seed}: {' against '.join(self._names)}")
        if self._session.people:
            print(self._notation(), "Also: hint, undo, save, help, quit.", sep="\n")
        self._show()
        try:
            while not self._played.state.is_over:
                self._step()
        except EOFError:
            return False
        print(commentary.describe_result(self._played.state, self._names, self._played.returns()))
        return True

    def linger(self) -> bool:
        """Offer to save the finished game. Returns whether its last move was taken back."""
        try:
            while self._played.state.is_over:
                self._listen("save, undo or quit> ", None)
        except EOFError:
            return False
        return True

    def _step(self) -> None:
        step, typed = len(self._played.moves), {}
        for seat in self._played.seats():
            if seat in self._session.people:
                if (action := self._choose(seat)) is None:
                    return
                typed[seat] = action
        if not self._session.people:
            commentary.pause(self._delay)
        self._session.play(typed)
        told = commentary.describe_step(self._played, step, self._names, self._session.people)
        print(f"\n{told}")
        if not self._typed_ahead or self._played.state.is_over:
            self._show()

    def _show(self) -> None:
        state, people = self._played.state, self._session.people
        seat = state.player if state.player in people else min(people, default=state.player)
        print(self._game.format_view(state, seat), flush=True)
        if self._game.players > 1 and not self._game.zero_sum:
            print(commentary.describe_returns(self._names, self._played.returns()))

    def _choose(self, seat: int) -> int | None:
        """A person's action, or None if a move was taken back instead."""
        game, state, step = self._game, self._played.state, len(self._played.moves)
        legal = state.legal_actions(seat)
        if self._must_pass(step):
            return legal[0]
        if not self._typed_ahead:
            # `_show` gave the view of the first person who moves.
            if (
                game.simultaneous
                and not game.perfect_information
                and seat > self._session.people[0]
            ):
                print(game.format_view(state, seat))
            if choices := game.format_choices(state):
                print(choices)
            print(format_legal(game, legal))
        while len(self._played.moves) == step:
            try:
                if self._typed_ahead:
                    return check_legal(game, self._typed_ahead.popleft(), legal)
            except PlygroundError as error:
                self._typed_ahead.clear()
                print(error)
            self._listen(f"{self._names[seat]}> ", seat)
        return None

    def _must_pass(self, step: int) -> bool:
        legal = self._played.states[step].legal_actions()
        return legal == [self._game.pass_action]

    def _listen(self, prompt: str, seat: int | None) -> None:
        """Act on one line. `seat` is None once the game is over."""
        text = ask(prompt, sys.stdout)
        word, _, rest = (text or "").partition(" ")
        try:
            match word.lower(), seat:
                case ("quit" | "exit" | "q", _):
                    raise EOFError
                case "", _:
                    if text is None:
                        raise EOFError
                case ("help" | "?", _):
                    print(self._notation(), _COMMANDS, sep="\n")
                case "undo", _:
                    self._undo()
                case "save", _:
                    self._save(rest.strip().strip("\"'"))
                case _, None:
                    print("The game is over.")
                case "hint", int(seat):
                    print(self._hint(seat))
                case _:
                    self._typed_ahead.extend(self._read_moves(f"{word} {rest}".strip()))
        except PlygroundError as error:
            print(error)

    def _read_moves(self, text: str) -> list[int]:
        """Several are taken only where nobody replies in between."""
        game = self._game
        takes_several = len(self._session.people) == 1 and (game.simultaneous or game.players == 1)
        return [
            read_move(game, each) for each in (game.split_moves(text) if takes_several else [text])
        ]

    def _notation(self) -> str:
        example = self._game.format_action(self._played.states[0].legal_actions()[0])
        return self._game.notation_help or f"Type a move, such as {example}."

    def _undo(self) -> None:
        for step in reversed(range(len(self._played.moves))):
            was_typed = set(self._played.seats(step)) & set(self._session.people)
            if was_typed and not self._must_pass(step):
                self._typed_ahead.clear()
                self._session.rewind(step)
                print(f"\nBack before move {step + 1}")
                self._show()
                return
        raise PlygroundError("you have no move to take back")

    def _save(self, location: str) -> None:
        if not location.isprintable():
            raise PlygroundError(f"cannot write to {location!r}: it holds a control character")
        try:
            path = user_path(location) if location else self._record or self._unused_path()
            is_taken = path.exists() and path.resolve() not in self._saved_to
        except OSError as error:
            raise PlygroundError(f"cannot write to {location}: {error.strerror}") from None
        if is_taken:
            raise PlygroundError(f"{path} exists: name another file")
        save_game(path, self._played, self._session.players)
        self._saved_to.add(path.resolve())
        self._record = path
        print(f"Saved to {path}")

    def _unused_path(self) -> Path:
        paths = (Path(f"{self._game.name}-{number}.jsonl") for number in itertools.count(1))
        return next(path for path in paths if not path.exists())

    def _hint(self, seat: int) -> str:
        game, state = self._game, self._played.state
        if (spec := strongest(game)) == "random":
            return f"No shipped agent knows {game.name} better than chance."
        self._adviser = adviser = self._adviser or make_agent(spec, game, self._played.seed)
        if not isinstance(adviser, Searcher):
            return f"{spec} would play {game.format_action(ask_in_state(adviser, state, seat))}"
        found = adviser.analyse(state)
        line = " ".join(map(game.format_action, found.line))
        move = game.format_action(found.action)
        return f"{spec} would play {move} (value {found.value:.5g}; line {line})"
