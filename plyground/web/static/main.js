// Ties the page's buttons to the game, and opens the first game.

import { get } from "./api.js";
import { byId } from "./dom.js";
import { stepAt } from "./graph.js";
import { setUpKeys } from "./keys.js";
import { setUpRecords } from "./records.js";
import { restore } from "./session.js";
import { complain } from "./status.js";
import { forgetWishes, headFor } from "./steering.js";
import * as play from "./play.js";

const CLICKS = {
  new: play.newGame,
  undo: play.undo,
  swap: play.swapSides,
  save: play.save,
  values: play.refresh,
  first: () => play.goTo(0),
  back: () => play.stepBy(-1),
  pause: () => play.setPaused(),
  forward: () => play.stepBy(1),
  last: () => play.goTo(Infinity),
  "open-help": () => byId("help").showModal(),
};
for (const [id, action] of Object.entries(CLICKS)) byId(id).addEventListener("click", action);

byId("error").onclick = () => complain("");
byId("step").oninput = ({ target }) => play.goTo(target.valueAsNumber);
byId("graph").onpointerdown = byId("graph").onpointermove = (event) => {
  if (event.buttons === 1) play.goTo(stepAt(event));
};

byId("typed").onsubmit = (event) => {
  event.preventDefault();
  play.playTyped(byId("typed-move").value);
  byId("typed-move").value = "";
};

byId("board").onpointerdown = byId("board").onpointermove = (event) => {
  const [seat] = play.steeringSeats();
  if (seat === undefined || event.buttons !== 1) return;
  const { left, top, width, height } = byId("board").getBoundingClientRect();
  headFor(seat, [(event.clientX - left) / width, (event.clientY - top) / height]);
  play.goOnFromHere();
};

// A list that was used with the mouse would keep the arrows for itself.
let isPointing = false;
addEventListener("pointerdown", () => (isPointing = true), true);
addEventListener("keydown", () => (isPointing = false), true);
addEventListener("change", ({ target }) => isPointing && target.matches("select") && target.blur());

// The arena does not run on while its player is elsewhere.
addEventListener("blur", () => {
  forgetWishes();
  if (play.steeringSeats().length) play.setPaused(true);
});

async function openAddress() {
  const stored = restore();
  if (stored && (await play.open(stored, stored.step < stored.actions.length))) return;
  const reason = location.hash && (stored ? byId("error").textContent : "it is damaged");
  await play.chooseGame((await get("menu")).games[0]);
  if (reason) complain(`Cannot open the game in the address: ${reason}`);
}

setUpKeys();
setUpRecords(play.openRecorded);
addEventListener("hashchange", openAddress);
openAddress();
