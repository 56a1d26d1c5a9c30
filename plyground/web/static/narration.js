// The game in words. `end` is the server's view of a session's last position.

import { formatNumber } from "./dom.js";
import { HUMAN, about, holderAt, playersOf, presentHolder, shownScore } from "./session.js";

export function displayName(holder) {
  return holder === HUMAN ? "You" : holder.replace(/^level:n=(\d+)$/, "Level $1").replace(/^run:/, "");
}

export const playedBy = (session, end, seat) =>
  playersOf(session, end.history, seat).map(displayName).join(", then ");

// Between two people, or two of one agent, only the colour tells them apart.
function who(view, seat, nameOf) {
  const isShared = view.seats.some((_, other) => other !== seat && nameOf(other) === nameOf(seat));
  return isShared ? view.seats[seat].name : displayName(nameOf(seat));
}

export const mover = (session, view, seat) => who(view, seat, (each) => presentHolder(session, each));

export function lastMove(session, view, wasHurried) {
  const turns = view.history.at(-1);
  if (turns?.length !== 1 || session.seats.length === 1) return "";
  const [{ seat, name }] = turns;
  const player = who(view, seat, (each) => holderAt(session, each, view.history.length - 1));
  return `${player} ${{ pass: "passed", "?": "moved" }[name] ?? `played ${name}`}${wasHurried ? ", short of time" : ""}. `;
}

// How many moves a scoresheet has after `step` steps. It leaves out forced passes.
export const moveNumber = ({ numbers }, step) => numbers.slice(0, step).findLast(Boolean) ?? 0;

export function prompt(session, view, seat) {
  const name = mover(session, view, seat);
  const isYou = name === "You";
  const mustPass = view.legal.length === 1 && view.legal[0].name === "pass";
  if (mustPass) return `${isYou ? "You have" : `${name} has`} to pass.`;
  return isYou ? "Your move." : `${name} to move.`;
}

export const scoreText = (game, total) => formatNumber(shownScore(game, total));

// The seats that did best. A forfeit loses, whatever the returns.
function leaders(returns, forfeit) {
  const standing = returns.map((total, seat) => (seat === forfeit?.seat ? -Infinity : total));
  return [...standing.keys()].filter((seat) => standing[seat] === Math.max(...standing));
}

export function result(session, end) {
  const { game, forfeit } = session;
  const players = session.seats.map((_, seat) => playersOf(session, end.history, seat));
  const isShared = (seat) => players[seat].length > 1;
  const name = (seat) =>
    isShared(seat) ? end.seats[seat].name : who(end, seat, (each) => players[each].join());
  const totals = end.returns.toSorted((a, b) => b - a).map((total) => scoreText(game, total));
  const best = leaders(end.returns, forfeit);
  const parts = [];
  if (totals.length === 1) {
    parts.push(`Finished, with a ${about(game).score} of ${totals[0]}.`);
  } else if (best.length === totals.length) {
    parts.push(about(game).score ? `Finished, with a ${about(game).score} of ${totals[0]} each.` : "A draw.");
  } else {
    const winner = new Intl.ListFormat("en-GB").format(best.map(name));
    const margin = about(game).score && !forfeit ? `, ${totals.join(" to ")}` : "";
    parts.push(winner === "You" ? `You win${margin}!` : `${winner} ${best.length > 1 ? "win" : "wins"}${margin}.`);
  }
  for (const seat of [...players.keys()].filter(isShared)) {
    parts.push(`${end.seats[seat].name}: ${playedBy(session, end, seat)}.`);
  }
  if (forfeit) parts.push(`${name(forfeit.seat)} forfeits: ${forfeit.reason}`);
  return parts.join(" ");
}

// For a list of games.
export function outcome(game, { returns, finished, forfeit, rival }) {
  if (!finished) return "unfinished";
  const best = leaders(returns, forfeit);
  const points = returns.map((_, seat) => (!best.includes(seat) ? "0" : best.length > 1 ? "½" : "1"));
  const totals = [...returns, ...(rival?.finished ? rival.returns : [])];
  const isScored = about(game).score && !(forfeit && returns.length > 1);
  const text = isScored ? totals.map((total) => scoreText(game, total)).join(" : ") : points.join("–");
  return forfeit ? `${text}, forfeit` : text;
}
