// The game of this tab. It lives in the address, so it outlasts a reload and the server.

// What a seat holds, unless it is an agent's id.
export const HUMAN = "you";
export const RECORDED = "recorded";

// What the server says of each game: its title, rules, controls, score and style.
const known = {};

export const learn = (answer) => Object.assign(known, answer.about);
export const about = (spec) => known[spec];

// A tour's return is minus its length.
export const shownScore = (spec, total) => (about(spec).score === "length" ? -total : total);

const newSeed = () => crypto.getRandomValues(new Uint32Array(1))[0];

export function makeSession(game, seats, more = {}) {
  const fresh = { seed: newSeed(), actions: [], step: 0, names: [], rival: "", forfeit: null };
  return { game, seats, ...fresh, ...more };
}

// What the server needs to know of the first `step` moves.
export function upTo({ game, seed, actions }, step) {
  return { game, seed, actions: actions.slice(0, step) };
}

export const isAgent = (holder) => holder !== HUMAN && holder !== RECORDED;

let retry;

export function store(session) {
  clearTimeout(retry);
  const pairs = Object.entries(session).map(([key, value]) => [key, JSON.stringify(value)]);
  try {
    history.replaceState(null, "", `#${new URLSearchParams(pairs)}`);
  } catch {
    // Some browsers limit how often a page may rewrite its address.
    retry = setTimeout(store, 1000, session);
  }
}

// The server checks the game, the seed and the moves. The rest is checked here.
export function restore() {
  try {
    const pairs = [...new URLSearchParams(location.hash.slice(1))];
    const { game, seats, ...more } = Object.fromEntries(
      pairs.map(([key, text]) => [key, JSON.parse(text)]),
    );
    const session = makeSession(game, seats, more);
    const texts = [game, session.rival, ...seats, ...session.names];
    const isSound =
      texts.every((each) => typeof each === "string") &&
      [seats, session.names, session.actions].every(Array.isArray) &&
      Number.isInteger(session.step) &&
      session.step >= 0 &&
      session.step <= session.actions.length;
    return isSound ? session : null;
  } catch {
    return null;
  }
}
