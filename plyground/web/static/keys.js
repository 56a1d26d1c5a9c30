// The keyboard. The dialog "Keys" in index.html lists the same.

import { pick } from "./board.js";
import { byId } from "./dom.js";
import { DIRECTIONS, release, steer } from "./steering.js";
import { goOnFromHere, isReviewing, steeringSeats, stepBy, takesDigits } from "./play.js";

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
  "?": "open-help",
};

// Between two people, the letters steer the first seat and the arrows the second.
function steering({ code }) {
  const seats = steeringSeats();
  const action = DIRECTIONS.findIndex(({ arrow, letter }) => code === arrow || code === letter);
  if (action < 0 || !seats.length) return null;
  return [code === DIRECTIONS[action].letter ? seats[0] : seats.at(-1), action];
}

// Returns whether the key meant something.
function press(event) {
  const key = event.key.toLowerCase();
  const step = DIRECTIONS.find(({ arrow }) => arrow === event.key)?.step;
  if (steering(event)) {
    if (!event.repeat) steer(...steering(event), true);
    goOnFromHere();
  } else if (step) {
    const stepsOn = step[0] && isReviewing() && !byId("game").contains(event.target);
    if (!stepsOn && pick(step)) return true;
    if (!step[0]) return false;
    stepBy(step[0]);
  } else if (/^[1-9]$/.test(key) && takesDigits()) {
    byId("spots").querySelector(`[data-key="${key}"]`)?.click();
  } else if (key === "m") {
    byId("typed-move").focus();
  } else if (Object.hasOwn(SHORTCUTS, key)) {
    byId(SHORTCUTS[key]).click();
  } else {
    return false;
  }
  return true;
}

export function setUpKeys() {
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (document.querySelector("dialog[open]")) return;
    if (event.target.matches("select, input:not([type=checkbox])")) {
      if (event.key === "Escape") event.target.blur();
    } else if (press(event)) {
      event.preventDefault();
    }
  });
  addEventListener("keyup", (event) => steering(event) && release(...steering(event)));
}
