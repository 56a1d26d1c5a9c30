// The games of this tab. The one that shows is in the address, so it outlasts the server. Each has
// an entry in the browser's history, and all are kept in the tab's storage.

import { RECORDED, makeSession, presentHolder } from "./session.js";

const MILLISECONDS_TO_RETRY = 1000;

// By id, each as JSON.
const kept = new Map(attempt(() => Object.entries(sessionStorage)));
let retry;
addEventListener("popstate", () => clearTimeout(retry));

// Storage may be full or forbidden, and browsers limit how often a page may rewrite its address.
function attempt(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

export function forget(id) {
  kept.delete(id);
  attempt(() => sessionStorage.removeItem(id));
}

export function keep(session) {
  // If the storage is full, a reload must find the address and not an older state.
  forget(session.id);
  kept.set(session.id, JSON.stringify(session));
  attempt(() => sessionStorage.setItem(session.id, kept.get(session.id)));
}

export function store(session) {
  const { id, isCopy, shownAt, undone, ...fields } = Object.assign(session, { shownAt: Date.now() });
  keep(session);
  const pairs = Object.entries(fields).map(([key, value]) => [key, JSON.stringify(value)]);
  const hash = `#${new URLSearchParams(pairs)}`;
  const isWritten = () => history.state === id && location.hash === hash;
  const method = history.state && history.state !== id ? "pushState" : "replaceState";
  clearTimeout(retry);
  if (!isWritten()) attempt(() => history[method](id, "", hash));
  if (!isWritten()) retry = setTimeout(store, MILLISECONDS_TO_RETRY, session);
}

export const keptGame = (id) => attempt(() => JSON.parse(kept.get(id)));

// Those that hold anything, the one that was shown last first.
export function keptGames() {
  const holdsAnything = (each) => !each?.isCopy && (each?.actions?.length || each?.forfeit);
  return [...kept.keys()].map(keptGame).filter(holdsAnything).sort((a, b) => b.shownAt - a.shownAt);
}

// An entry of the history may be older than its game, so the kept one comes first.
export const restore = () => keptGame(history.state) ?? attempt(readAddress);

// The server checks the game, the seed, the moves and a forfeit. The rest is checked here.
function readAddress() {
  const pairs = [...new URLSearchParams(location.hash.slice(1))];
  const { game, seats, ...more } = Object.fromEntries(
    pairs.map(([key, text]) => [key, JSON.parse(text)]),
  );
  const session = makeSession(game, seats, { ...more, isCopy: false });
  const { names, actions, step, holders, rivalGame } = session;
  const texts = [game, session.rival, ...seats, ...names, ...holders.map((each) => each.name)];
  const isSound =
    texts.every((each) => typeof each === "string") &&
    [seats, names, actions, rivalGame?.actions ?? []].every(Array.isArray) &&
    holders.every((each) => Number.isInteger(each.step) && Number.isInteger(each.seat)) &&
    Number.isInteger(step) &&
    step >= 0 &&
    step <= actions.length;
  if (!isSound) return null;
  // An older bookmark has no holders, no pause, and in a record the tab's own rival.
  if (!more.holders && (actions.length || session.forfeit)) {
    const all = seats.map((_, seat) => ({ step: 0, seat, name: presentHolder(session, seat) }));
    session.holders = all.filter((each) => each.name);
    if (seats.includes(RECORDED)) session.rival = "";
  }
  return { ...session, paused: more.paused ?? step < actions.length, id: history.state ?? session.id };
}
