// The controls of a position, for each way of playing. Without `play` they only show.

import { DIRECTIONS, steer } from "./steering.js";

const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

export function spotControls(view, play) {
  return view.legal.map(({ action, name }) => ({
    key: name,
    action,
    spot: view.spots[action],
    label: name === "pass" ? capitalised(name) : name,
    primary: view.legal.length === 1,
    press: play && (() => play(action)),
  }));
}

// Every place has its label, also one that has been visited.
export function mapControls(view, play) {
  const legal = new Map(spotControls(view, play).map((control) => [control.action, control]));
  return view.spots.map((spot, at) => ({ key: spot.name, spot, label: spot.name, isLabelled: true, ...legal.get(at) }));
}

// Bit i of `held`, as of an action, is the i-th die.
export function diceControls(view, play, held, hold) {
  if (!view.legal.length) return [];
  const all = view.legal.length - 1;
  const dice = view.spots.map((spot, die) => ({
    key: `${die + 1}`,
    spot,
    label: `Hold die ${die + 1}`,
    repeats: true,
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
    repeats: true,
    symbol: DIRECTIONS[action].symbol,
    press:
      start &&
      (() => {
        steer(seat, action);
        start();
      }),
  }));
}
