// The picture, and over it the last move and a button for each legal one.

import { byId, element, keyed, refill } from "./dom.js";

const percent = (share) => `${100 * share}%`;

function placed(made, [left, top, width, height]) {
  const [x, y, across, down] = [left, top, width, height].map(percent);
  Object.assign(made.style, { left: x, top: y, width: across, height: down });
  return made;
}

export function drawPicture(view, { name, controls }) {
  const svg = new DOMParser().parseFromString(view.svg, "image/svg+xml").documentElement;
  const board = byId("board");
  Object.assign(board.dataset, { game: name, controls });
  board.style.setProperty("--ratio", svg.getAttribute("width") / svg.getAttribute("height"));
  board.style.setProperty("--mover", view.seats[view.movers[0]]?.colour ?? "var(--accent)");
  const last = view.last ? [placed(element("span", { id: "last-move" }), view.last.box)] : [];
  byId("picture").replaceChildren(svg, ...last);
  byId("picture").ariaLabel = view.text;
}

// A control is { key, label, action, press }, and has a `spot` if it is on the board.
export function drawControls(controls) {
  const onBoard = controls.filter((control) => control.spot);
  refill(byId("spots"), onBoard.map(spotButton));
  const [row, plain] = [byId("buttons"), controls.filter((control) => !control.spot)];
  // A button that a tick replaced between press and release would lose the click.
  const looks = JSON.stringify(plain.map((control) => [control, Boolean(control.press)]));
  if (looks !== row.dataset.looks) refill(row, plain.map(plainButton));
  row.dataset.looks = looks;
  plain.forEach((control, index) => (row.children[index].onclick = control.press));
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
  placed(mark, [...within, box[2] / reach[2], box[3] / reach[3]]);
  const button = placed(makeButton(control, mark), reach);
  if (control.held !== undefined) button.ariaPressed = control.held;
  // Cities overlap, and a click is for the nearest. A key press has no place.
  button.onclick = (event) => {
    const meant = event.detail ? nearest(event) : button;
    if (meant === button) control.press();
    else meant.click();
  };
  return button;
}

function centre(button) {
  const { x, y, width, height } = button.getBoundingClientRect();
  return [x + width / 2, y + height / 2];
}

const spotButtons = () => [...byId("spots").querySelectorAll("button:enabled")];
const least = (items, cost) => items.reduce((best, each) => (cost(each) < cost(best) ? each : best));

function nearest({ clientX, clientY, currentTarget }) {
  const under = document.elementsFromPoint(clientX, clientY);
  const hit = [currentTarget, ...spotButtons().filter((each) => under.includes(each))];
  return least(hit, (each) => Math.hypot(centre(each)[0] - clientX, centre(each)[1] - clientY));
}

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
  const buttons = [...byId("game").querySelectorAll("button:enabled")];
  if (buttons.length && document.activeElement === document.body) {
    const same = buttons.find((each) => each.dataset.key === key);
    (same ?? buttons[0]).focus({ preventScroll: true });
  }
}

export function drawValues(moves) {
  const best = Math.max(...moves.map((move) => move.value));
  for (const button of byId("game").querySelectorAll("button[data-action]")) {
    const move = moves.find((each) => `${each.action}` === button.dataset.action);
    button.querySelector(".value").textContent = move?.text ?? "";
    button.classList.toggle("best", move?.value === best);
    button.ariaLabel = button.dataset.label + (move ? `, value ${move.text}` : "");
  }
}
