// The picture, and over it the last move and a button for each legal one.

import { byId, element, keyed, refill } from "./dom.js";
import { centre, placeLabels } from "./zoom.js";

const MOST_SPOTS_WITHOUT_ZOOM = 100;
// On a larger board, more values would hide the stones.
const MOST_VALUES_WITHOUT_ZOOM = 10;
const PIXELS_TO_MISS_BY = 3;

function placed(made, box) {
  box.forEach((share, at) => (made.style[["left", "top", "width", "height"][at]] = `${100 * share}%`));
  return made;
}

// A game without a picture shows its text, as large as fits. The frame does not shrink in a game.
function textBoard(text, board) {
  const lines = text.split("\n");
  const grown = (key, size) => (board.dataset[key] = Math.max(board.dataset[key] ?? 0, size));
  const columns = grown("columns", Math.max(24, ...lines.map((line) => line.length)));
  const rows = grown("rows", Math.max(4, lines.length));
  board.style.setProperty("--columns", columns);
  return [element("pre", {}, text), (0.62 * columns) / (1.3 * rows)];
}

function svgBoard(text) {
  const svg = new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
  return [svg, svg.getAttribute("width") / svg.getAttribute("height")];
}

export function drawPicture(view, { name, title, controls }) {
  const board = byId("board");
  if (board.dataset.title !== title) Object.assign(board.dataset, { columns: 0, rows: 0 });
  Object.assign(board.dataset, { game: name, title, controls });
  const [picture, ratio] = view.drawn ? svgBoard(view.svg) : textBoard(view.text, board);
  board.style.setProperty("--ratio", ratio);
  board.style.setProperty("--mover", view.seats[view.movers[0]]?.colour ?? "var(--accent)");
  const last = view.last ? [placed(element("span", { id: "last-move" }), view.last.box)] : [];
  byId("picture").replaceChildren(picture, ...last);
  byId("picture").ariaLabel = view.text;
  board.style.setProperty("--spot", view.spots[0]?.box[2] ?? 1);
  byId("spots").dataset.count = view.spots.length;
  byId("zoom").hidden = controls !== "map" && view.spots.length <= MOST_SPOTS_WITHOUT_ZOOM;
}

// The second click of a double click is no second move, unless the control `repeats`.
function press(control, event) {
  if (event.detail < 2 || control?.repeats) control?.press?.();
}

// A control is { key, label, action, press }, and has a `spot` if it is on the board.
export function drawControls(controls) {
  const onBoard = controls.filter((control) => control.spot);
  refill(byId("spots"), onBoard.map((each) => (each.isLabelled ? placeButton : spotButton)(each)));
  [...byId("spots").children].forEach((button, index) => {
    button.onclick = (event) => press(onBoard[event.detail ? aimedAt() : index], event);
  });
  const [row, plain] = [byId("buttons"), controls.filter((control) => !control.spot)];
  // A button that a tick replaced between press and release would lose the click.
  const looks = JSON.stringify(plain.map((control) => [control, Boolean(control.press)]));
  if (looks !== row.dataset.looks) refill(row, plain.map(plainButton));
  row.dataset.looks = looks;
  plain.forEach((control, index) => (row.children[index].onclick = (event) => press(control, event)));
  drawValues([]);
}

function makeButton(control, ...children) {
  const button = keyed(control.key, element("button", { disabled: !control.press }, ...children));
  button.dataset.action = control.action ?? "";
  button.ariaLabel = button.dataset.label = control.label;
  return button;
}

function plainButton(control) {
  const value = element("span", { className: "value" });
  const button = makeButton(control, control.symbol ?? control.label, value);
  button.classList.toggle("primary", Boolean(control.primary));
  return button;
}

function spotButton(control) {
  const { box, reach } = control.spot;
  const within = [0, 1].map((axis) => (box[axis] - reach[axis]) / reach[axis + 2]);
  const mark = element("span", { className: "mark" }, element("span", { className: "value" }));
  const button = makeButton(control, placed(mark, [...within, box[2] / reach[2], box[3] / reach[3]]));
  if (control.held !== undefined) button.ariaPressed = control.held;
  return placed(button, reach);
}

// On a map, a button has one size at any zoom, and its label stands beside it.
function placeButton(control) {
  const [left, top, width, height] = control.spot.box;
  const label = element("span", { className: "label" }, control.label, element("span", { className: "value" }));
  const button = makeButton(control, element("span", { className: "mark" }), label);
  return placed(button, [left + width / 2, top + height / 2]);
}

const spotButtons = () => [...byId("spots").querySelectorAll("button:enabled")];
const least = (items, cost) => items.reduce((best, each) => (cost(each) < cost(best) ? each : best));

// A browser moves a tap's click to whichever button it likes best nearby. `pointerdown` tells
// where the finger really was.
let pointer = [0, 0];
addEventListener("pointerdown", ({ clientX, clientY }) => (pointer = [clientX, clientY]), true);

function distanceTo(part) {
  const [{ left, right, top, bottom }, [x, y]] = [part.getBoundingClientRect(), pointer];
  return Math.hypot(Math.max(left - x, x - right, 0), Math.max(top - y, y - bottom, 0));
}

// The index of the spot under the pointer, or on a map of the nearest dot or label. -1 for none.
function aimedAt() {
  const distances = [...byId("spots").children].map((button) => {
    const [label, [x, y]] = [button.querySelector(".label"), centre(button)];
    if (!label) return distanceTo(button);
    return Math.min(Math.hypot(x - pointer[0], y - pointer[1]), label.matches(".crowded") ? Infinity : labelDistance(label));
  });
  const index = least([...distances.keys()], (each) => distances[each]);
  return byId("board").dataset.controls === "map" || distances[index] <= PIXELS_TO_MISS_BY ? index : -1;
}

// Beside a label, a dot that is as near comes first.
const labelDistance = (label) => distanceTo(label) && distanceTo(label) + PIXELS_TO_MISS_BY;

// Move the keyboard to the nearest move in a direction. Returns whether there is any move.
export function pick([across, down]) {
  const buttons = [...spotButtons(), ...byId("buttons").querySelectorAll("button:enabled")];
  if (!buttons.length) return false;
  const isInside = buttons.includes(document.activeElement);
  const [x, y] = centre(isInside ? document.activeElement : byId("board"));
  const offset = (button) => [centre(button)[0] - x, centre(button)[1] - y];
  const ahead = (button) => offset(button)[0] * across + offset(button)[1] * down;
  const aside = (button) => Math.abs(offset(button)[0] * down + offset(button)[1] * across);
  const choices = isInside ? buttons.filter((button) => ahead(button) > 1) : buttons;
  if (choices.length) least(choices, (each) => Math.abs(ahead(each)) + 2 * aside(each)).focus();
  return true;
}

// Put the keyboard back on the board after the other player's turn, near where it was.
export function resumeAt(key) {
  const buttons = [...byId("game").querySelectorAll("button[data-key]:enabled")];
  if (buttons.length && document.activeElement === document.body) {
    const same = buttons.find((each) => each.dataset.key === key);
    (same ?? buttons[0]).focus({ preventScroll: true });
  }
}

export const valueText = ({ text, exact }) => (exact ? text : `≈${text}`);

// `played` is the move with which the game went on.
export function drawValues(moves, played) {
  const leading = moves.toSorted((a, b) => b.best - a.best || b.value - a.value).slice(0, MOST_VALUES_WITHOUT_ZOOM);
  const byAction = new Map(moves.map((move) => [`${move.action}`, move]));
  for (const button of byId("game").querySelectorAll("button[data-action]")) {
    const move = byAction.get(button.dataset.action);
    button.querySelector(".value").textContent = move ? valueText(move) : "";
    button.classList.toggle("best", Boolean(move?.best));
    button.classList.toggle("played", Boolean(move) && move.action === played);
    button.classList.toggle("minor", !byId("zoom").hidden && !leading.includes(move) && move?.action !== played);
    button.ariaLabel = button.dataset.label + (move ? `, ${move.exact ? "value" : "estimate"} ${move.text}` : "");
  }
  placeLabels();
}
