// Where each person in the coin arena wants to go at the next tick.

// By action.
export const DIRECTIONS = [
  { symbol: "•", step: [0, 0] },
  { symbol: "↑", step: [0, -1], arrow: "ArrowUp", letter: "KeyW" },
  { symbol: "↓", step: [0, 1], arrow: "ArrowDown", letter: "KeyS" },
  { symbol: "←", step: [-1, 0], arrow: "ArrowLeft", letter: "KeyA" },
  { symbol: "→", step: [1, 0], arrow: "ArrowRight", letter: "KeyD" },
];
const STAY = 0;
const MOST_TAPS_AHEAD = 2;

const idle = () => ({ taps: [], held: [], goal: null, tried: null });
let wishes = [];
const wishOf = (seat) => (wishes[seat] ??= idle());

export function forgetWishes() {
  wishes = [];
}

// A tap counts even if the key is up again before the tick.
export function steer(seat, action, isHeld = false) {
  const wish = wishOf(seat);
  wish.goal = null;
  wish.taps = [...wish.taps, action].slice(-MOST_TAPS_AHEAD);
  if (isHeld) wish.held.push(action);
}

export function release(seat, action) {
  wishOf(seat).held = wishOf(seat).held.filter((each) => each !== action);
}

// `point` is in shares of the picture.
export function headFor(seat, point) {
  wishes[seat] = { ...idle(), goal: point };
}

export function nextAction(seat, view) {
  const wish = wishOf(seat);
  return wish.taps.shift() ?? wish.held.at(-1) ?? towards(wish, view.spots[seat].box);
}

// Straight on, and along the other axis where a wall was in the way. Detours are the player's job.
function towards(wish, [left, top, width, height]) {
  if (!wish.goal) return STAY;
  const gap = [(wish.goal[0] - left) / width, (wish.goal[1] - top) / height].map(Math.floor);
  const gain = (action) => DIRECTIONS[action].step[0] * gap[0] + DIRECTIONS[action].step[1] * gap[1];
  const attempt = (action) => `${left} ${top} ${action}`;
  const [action = STAY] = [...DIRECTIONS.keys()]
    .filter((each) => gain(each) > 0 && attempt(each) !== wish.tried)
    .sort((first, second) => gain(second) - gain(first));
  wish.tried = attempt(action);
  if (action === STAY) wish.goal = null;
  return action;
}
