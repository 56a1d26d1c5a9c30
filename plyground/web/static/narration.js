// The game in words.

import { formatNumber } from "./dom.js";
import { HUMAN, RECORDED, about, shownScore } from "./session.js";

export function holderName(session, seat) {
  const holder = session.seats[seat];
  if (holder === HUMAN) return "You";
  return holder === RECORDED ? session.names[seat] : holder;
}

// Between two people, or two of one agent, only the colour tells them apart.
export function who(session, view, seat) {
  const names = session.seats.map((_, each) => holderName(session, each));
  if (names[0] === names[1]) return view.seats[seat].name;
  return names[seat].replace(/^level:n=(\d+)$/, "Level $1").replace(/^run:/, "");
}

export function lastMove(session, view) {
  const turns = view.history.at(-1);
  if (turns?.length !== 1 || session.seats.length === 1) return "";
  const [{ seat, name }] = turns;
  return `${who(session, view, seat)} ${name === "pass" ? "passed" : `played ${name}`}. `;
}

export function prompt(session, view) {
  const name = who(session, view, view.movers[0]);
  const isYou = name === "You";
  if (view.legal[0].name === "pass") return `${isYou ? "You have" : `${name} has`} to pass.`;
  return isYou ? "Your move." : `${name} to move.`;
}

export function result(session, view) {
  const { score } = about(session.game);
  const totals = view.returns.map((total) => formatNumber(shownScore(session.game, total)));
  if (totals.length === 1) return `Finished, with a ${score} of ${totals[0]}.`;
  const lead = view.returns[0] - view.returns[1];
  if (lead === 0) return "A draw.";
  const name = who(session, view, lead > 0 ? 0 : 1);
  const margin = score ? `, ${(lead > 0 ? totals : totals.reverse()).join(" to ")}` : "";
  return name === "You" ? `You win${margin}!` : `${name} wins${margin}.`;
}
