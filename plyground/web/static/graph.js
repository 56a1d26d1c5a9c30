// The value of each position of the game, for the first seat.

import { valueText } from "./board.js";
import { byId, setText } from "./dom.js";

// Pixels: the room for the scale, and round the line.
const [LEFT, MARGIN] = [38, 8];
const FEWEST_STEPS = 8;
let steps = FEWEST_STEPS;
let redraw = () => {};

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const short = (amount) => Number(amount.toPrecision(Math.abs(amount) < 1 ? 2 : 3));
const signed = (amount) => `${amount > 0 ? "+" : ""}${Math.abs(amount) < 1e-9 ? 0 : short(amount)}`;

// The first round number that is at least `size`.
function roundUp(size) {
  const power = 10 ** Math.floor(Math.log10(size));
  return power * [1, 2, 3, 4, 5, 6, 7, 8, 10].find((each) => each * power >= size * (1 - 1e-9));
}

// The lowest, the middle and the highest mark, each with its label.
function scale(points, { seats, score }) {
  if (points[0]?.won_or_lost) return [[-1, "loss"], [0, "draw"], [1, "win"]];
  const amounts = points.length ? points.map((point) => point.amount) : [0];
  const [low, high] = [Math.min(...amounts), Math.max(...amounts)];
  if (seats.length === 2) {
    const reach = roundUp(Math.max(-low, high, 1));
    return [-reach, 0, reach].map((mark) => [mark, signed(mark)]);
  }
  const unit = roundUp((high - low) / 10 || Math.abs(high) / 10 || 1);
  const [bottom, top] = [Math.floor(low / unit) * unit, (Math.floor(high / unit) + 1) * unit];
  const label = (mark) => `${Number((score === "length" ? -mark : mark).toPrecision(4))}`;
  return [bottom, (bottom + top) / 2, top].map((mark) => [mark, label(mark)]);
}

// A node has no `point` until the server has answered. `worst` are the moves to mark.
export function drawGraph(nodes, step, game, worst) {
  redraw = () => drawGraph(nodes, step, game, worst);
  steps = Math.max(nodes.length - 1, FEWEST_STEPS);
  const { width, height } = byId("graph").getBoundingClientRect();
  const points = nodes.map((node) => node.point);
  const marks = scale(points.filter(Boolean), game);
  const [[low], , [high]] = marks;
  const x = (at) => LEFT + ((width - LEFT - MARGIN) * at) / steps;
  const y = (amount) => MARGIN + ((height - 2 * MARGIN) * (high - amount)) / (high - low);
  const shapes = marks.flatMap(([mark, label]) => [
    shape("path", { class: "axis", d: `M${LEFT} ${y(mark)}H${x(steps)}` }),
    shape("text", { x: LEFT - 4, y: y(mark) }, label),
  ]);
  const base = y(game.seats.length === 2 ? 0 : low);
  // Each stretch of known points is a line, and each other is shaded.
  for (let from = 0, to = 0; from < points.length; from = ++to) {
    while (to + 1 < points.length && !points[to + 1] === !points[from]) to += 1;
    if (points[from]) {
      const line = points.slice(from, to + 1).map((point, at) => `${x(from + at)},${y(point.amount)}`).join(" ");
      shapes.push(shape("polygon", { class: "area", points: `${x(from)},${base} ${line} ${x(to)},${base}` }));
      shapes.push(shape("polyline", { class: "line", points: line }));
    } else {
      const [left, right] = [x(Math.max(from - 1, 0)), x(Math.min(to + 1, points.length - 1))];
      shapes.push(shape("rect", { class: "pending", x: left, y: MARGIN, width: Math.max(right - left, 0), height: Math.max(height - 2 * MARGIN, 0) }));
      if (right - left > 90) shapes.push(shape("text", { class: "waiting", x: (left + right) / 2, y: height / 3 }, "computing…"));
    }
  }
  shapes.push(shape("path", { class: "cursor", d: `M${x(step)} 0V${height}` }));
  const dot = (at, kind, r) => points[at] && shapes.push(shape("circle", { class: kind, cx: x(at), cy: y(points[at].amount), r }));
  for (const move of worst) dot(move.step + 1, "worst", 2.75);
  dot(step, "shown", 3.5);
  byId("graph").replaceChildren(...shapes);
  caption(points[step], game).forEach((text, at) => setText(byId(["graph-title", "graph-value"][at]), text));
}

function caption(point, { seats, duel: isDuel }) {
  if (!point) return ["", "…"];
  const [{ amount, exact, unit, won_or_lost: isWonOrLost }, first] = [point, seats[0].name];
  if (!isDuel) return [`${point.about.replace("The first player", first)}: `, valueText(point)];
  if (exact && (isWonOrLost ? Number.isInteger(amount) : !amount)) {
    return ["With perfect play: ", amount ? `${seats[amount > 0 ? 0 : 1].name} wins` : "draw"];
  }
  const text = valueText({ exact, text: signed(isWonOrLost || exact ? amount : Math.round(10 * amount) / 10) });
  return [isWonOrLost ? `${first}'s outlook, from -1 to +1: ` : `${first}'s lead, in ${unit}: `, text];
}

export function stepAt({ clientX }) {
  const { left, width } = byId("graph").getBoundingClientRect();
  return Math.round(((clientX - left - LEFT) * steps) / (width - LEFT - MARGIN));
}

new ResizeObserver(() => redraw()).observe(byId("graph"));
