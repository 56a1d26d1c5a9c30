// One game and its facts: the moves, who made each, and how it ended.
//
// Whatever would take a move or a fact away makes a side line, which is another session, so no game
// is lost and no result changes. After an Undo, the side line is the part that was taken back.

// What a seat holds, unless it is an agent's id.
export const HUMAN = "you";
export const RECORDED = "recorded";

export const isAgent = (holder) => holder !== HUMAN && holder !== RECORDED;

// What the server says of each game: its title, rules, controls, score and style.
const known = {};

export const learn = (answer) => Object.assign(known, answer.about);
export const about = (spec) => known[spec];

// A tour's return is minus its length.
export const shownScore = (spec, total) => (about(spec).score === "length" ? -total : total);

export const makeSession = (game, seats, more = {}) => ({
  game,
  seed: crypto.getRandomValues(new Uint32Array(1))[0],
  // The text of a set position, if the moves do not begin at the usual one.
  start: "",
  actions: [],
  // How many steps a match played for the players.
  opening: 0,
  // Each is { step, seat, name }: who held that seat from that step on.
  holders: [],
  forfeit: null,
  // In a game for one: an agent, and the { actions, forfeit } that it made of the same seed.
  rival: "",
  rivalGame: null,
  // Who is to make the next moves, and in a record the players' names.
  seats,
  names: [],
  // In a side line: the { id, step } at which it left the game.
  trunk: null,
  // From an Undo until the next move: the id of the side line that holds what it took back.
  undone: null,
  // Until the next move: whether this is where an unfinished record ends.
  isResumed: false,
  // How it is shown. A record has values of its own, and `liveValues` is for the next new game.
  step: 0,
  paused: false,
  pace: 1,
  values: false,
  liveValues: false,
  ...more,
  id: crypto.randomUUID(),
});

export const recordName = (name) => (name === HUMAN ? "human" : name);

// A game of a record, at its last move. Without `holders`, each seat had one player throughout.
// In a game that a person saved, everybody takes their seat again.
export function recordedSession(game, { seed, start = "", opening_plies: opening = 0, actions, players, forfeit, holders = [], rival, finished }) {
  const written = holders.length ? holders : players.map((name, seat) => ({ step: 0, seat, name }));
  const held = written.map((each) => (each.name === recordName(HUMAN) ? { ...each, name: HUMAN } : each));
  const names = players.map((name, seat) => held.findLast((each) => each.seat === seat)?.name ?? name);
  const isOwn = held.some((each) => each.name === HUMAN);
  return makeSession(game, isOwn ? names : names.map(() => RECORDED), {
    seed,
    start,
    actions,
    opening,
    names,
    holders: held,
    forfeit,
    rival: rival?.players[0] ?? "",
    rivalGame: rival ? { actions: rival.actions, forfeit: rival.forfeit } : null,
    isResumed: !finished,
    step: actions.length,
    values: finished || !isOwn,
    paused: finished,
  });
}

// What the server needs to know of the first `step` moves.
export function upTo({ game, seed, start, actions }, step) {
  return { game, seed, start, actions: actions.slice(0, step) };
}

export const whole = (session) => ({ ...upTo(session, Infinity), forfeit: session.forfeit });

export function presentHolder({ seats, names }, seat) {
  return seats[seat] === RECORDED ? names[seat] : seats[seat];
}

export function holderAt(session, seat, step) {
  const held = session.holders.findLast((each) => each.seat === seat && each.step <= step);
  return held?.name ?? presentHolder(session, seat);
}

// Those who made a seat's moves, in their order. `history` is the server's.
export function playersOf(session, history, seat) {
  const names = history.flatMap((turns, step) =>
    turns.some((turn) => turn.seat === seat) ? [holderAt(session, seat, step)] : [],
  );
  const changes = names.filter((name, index) => name !== names[index - 1]);
  return changes.length ? changes : [holderAt(session, seat, Infinity)];
}

// The first `step` moves as a session of their own. `isCopy` lasts until it has a move of its own.
export function sideLine(session, step) {
  const trunk = session.trunk ?? { id: session.id, step };
  const line = makeSession(session.game, [], {
    ...structuredClone(session),
    actions: session.actions.slice(0, step),
    holders: session.holders.filter((each) => each.step < step),
    opening: Math.min(session.opening ?? 0, step),
    forfeit: null,
    trunk: { id: trunk.id, step: Math.min(step, trunk.step) },
    undone: null,
    isResumed: false,
    step,
    isCopy: true,
  });
  return session.isCopy ? { ...line, id: session.id } : line;
}

// The game without its moves from `step` on, and a side line that keeps them. `undone` is that
// of an Undo just before.
export function takeBack(session, step, undone) {
  const { id } = session;
  const dropped = { ...(undone ?? makeSession(session.game, [], session)), trunk: { id, step } };
  return [{ ...sideLine(session, step), id, trunk: null, isCopy: false, undone: dropped.id }, dropped];
}

// The session in which a move at the present step belongs.
export function lineToPlay(session) {
  const isOpen = session.step === session.actions.length && !session.forfeit;
  return isOpen ? session : sideLine(session, session.step);
}

export function withMove(session, move) {
  const line = lineToPlay(session);
  for (const seat of line.seats.keys()) {
    const [name, held] = [presentHolder(line, seat), line.holders.findLast((each) => each.seat === seat)];
    if (held?.name !== name) line.holders.push({ step: line.step, seat, name });
  }
  const passed = { isCopy: false, undone: null, isResumed: false };
  return Object.assign(line, { actions: [...line.actions, move], step: line.step + 1, ...passed });
}
