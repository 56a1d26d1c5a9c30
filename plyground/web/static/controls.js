// The controls of a position, for each way of playing. Without `play` they only show.

import { DIRECTIONS, steer } from "./steering.js";

const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

export function spotControls(view, play) {
  return view.legal.map(({ action, name }) => ({
    key: name,
    action,
    spot: view.spots[action],
    label: view.spots[action] ? name : capitalised(name),
    primary: true,
    press: play && (() => play(action)),
  }));
}

// Bit i of `held`, as of an action, is the i-th die.
export function diceControls(view, play, held, hold) {
  if (!view.legal.length) return [];
  const all = view.legal.length - 1;
  const dice = view.spots.map((spot, die) => ({
    key: `${die + 1}`,
    spot,
    label: `Hold die ${die + 1}`,
    held: Boolean((held >> die) & 1),
    press: play && (() => hold(held ^ (1 << die))),
  }));
  const count = dice.filter((die) => !die.held).length;
  const button = (key, action, label) => ({ key, action, label, press: play && (() => play(action)) });
  const roll = button("roll", held, count === 1 ? "Roll 1 die" : `Roll ${count} dice`);
  const stop = button("stop", all, "Stop and score");
  return [...dice, ...(count ? [{ ...roll, primary: true }] : []), stop];
}

export function steeringControls(view, seat, start) {
  return view.legal.map(({ action, name }) => ({
    key: name,
    action,
    label: capitalised(name),
    symbol: DIRECTIONS[action].symbol,
    press:
      start &&
      (() => {
        steer(seat, action);
        start();
      }),
  }));
}
