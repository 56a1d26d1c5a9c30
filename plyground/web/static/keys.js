// The keyboard. The dialog "Keys" in index.html lists the same.

import { pick } from "./board.js";
import { byId } from "./dom.js";
import { DIRECTIONS, release, steer } from "./steering.js";
import { goOnFromHere, isReviewing, isStillSteering, steeringSeats, stepBy, takesDigits } from "./play.js";

// key -> the button that it presses
const SHORTCUTS = {
  ",": "back",
  ".": "forward",
  home: "first",
  end: "last",
  n: "new",
  p: "pause",
  u: "undo",
  v: "values",
  h: "open-kept",
  r: "open-review",
  "+": "zoom-in",
  "-": "zoom-out",
  "?": "open-help",
};

// The others act once, however long they are held.
const REPEATING = [",", "."];

// A key that went down to steer does nothing else until it is up, even if the game ends under it.
const steeringKeys = new Map();

// Between two people, the letters steer the first seat and the arrows the second.
function steering({ code }) {
  const seats = steeringSeats();
  const action = DIRECTIONS.findIndex(({ arrow, letter }) => code === arrow || code === letter);
  if (action < 0 || !seats.length) return null;
  return [code === DIRECTIONS[action].letter ? seats[0] : seats.at(-1), action];
}

// In a review, left and right step, unless the keyboard is already among the moves.
function pressArrow(step, { target }) {
  const picks = !isReviewing() || !step[0] || target.closest("#game");
  if (picks && !steeringSeats().length && pick(step)) return true;
  if (step[0]) stepBy(step[0]);
  return Boolean(step[0]);
}

// Returns whether the key meant something.
function pressDigit(key) {
  // From ten columns on, a digit may be half a move, so it goes to the box for typing.
  if (byId("spots").dataset.count > 9 && byId("board").dataset.controls === "digits") {
    byId("typed-move").focus();
    return false;
  }
  // Otherwise Enter would press the button that was used before the digits.
  if (!document.activeElement.closest("#game")) document.activeElement.blur();
  byId("spots").querySelector(`[data-key="${key}"]`)?.click();
  return true;
}

// Returns whether the key meant something.
function press(event) {
  const [key, { code, repeat, target }] = [event.key.toLowerCase(), event];
  const step = DIRECTIONS.find(({ arrow }) => arrow === event.key)?.step;
  if (repeat && steeringKeys.has(code)) return true;
  if (step && isStillSteering()) return true;
  if (steering(event) && !(step && isReviewing())) {
    if (repeat) return true;
    steeringKeys.set(code, steering(event));
    steer(...steering(event), true);
    goOnFromHere();
  } else if (step) {
    return pressArrow(step, event);
  } else if (/^[1-9]$/.test(key) && takesDigits()) {
    return repeat || pressDigit(key);
  } else if (key === "enter") {
    if (!repeat && target === document.body) byId("buttons").querySelector(".primary")?.click();
    return repeat;
  } else if (key === "m") {
    byId("typed-move").focus();
  } else if (Object.hasOwn(SHORTCUTS, key)) {
    if (!repeat || REPEATING.includes(key)) byId(SHORTCUTS[key]).click();
  } else {
    return false;
  }
  return true;
}

export function setUpKeys() {
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (document.querySelector("dialog[open]")) return;
    if (event.target.matches("select, textarea, input:not([type=checkbox])")) {
      if (event.key === "Escape") event.target.blur();
    } else if (press(event)) {
      event.preventDefault();
    }
  });
  addEventListener("keyup", ({ code }) => {
    if (steeringKeys.has(code)) release(...steeringKeys.get(code));
    steeringKeys.delete(code);
  });
}
