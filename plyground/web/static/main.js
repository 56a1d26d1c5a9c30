// Ties the page's buttons to the table, and opens the first game.

import { byId } from "./dom.js";
import { stepAt } from "./graph.js";
import { setUpKeys } from "./keys.js";
import { setUpRecords } from "./records.js";
import { restore } from "./session.js";
import { complain } from "./status.js";
import { forgetWishes, headFor } from "./steering.js";
import * as table from "./table.js";

const CLICKS = {
  new: table.newGame,
  undo: table.undo,
  swap: table.swapSides,
  save: table.save,
  engine: table.refresh,
  first: () => table.goTo(0),
  back: () => table.stepBy(-1),
  pause: () => table.setPaused(),
  forward: () => table.stepBy(1),
  last: () => table.goTo(Infinity),
  "open-help": () => byId("help").showModal(),
};
for (const [id, action] of Object.entries(CLICKS)) byId(id).addEventListener("click", action);

byId("error").onclick = () => complain("");
byId("step").oninput = ({ target }) => table.goTo(target.valueAsNumber);
byId("graph").onpointerdown = byId("graph").onpointermove = (event) => {
  if (event.buttons === 1) table.goTo(stepAt(event));
};

byId("typed").onsubmit = (event) => {
  event.preventDefault();
  table.playTyped(byId("typed-move").value);
  byId("typed-move").value = "";
};

byId("board").onpointerdown = byId("board").onpointermove = (event) => {
  const [seat] = table.steeringSeats();
  if (seat === undefined || event.buttons !== 1) return;
  const { left, top, width, height } = byId("board").getBoundingClientRect();
  headFor(seat, [(event.clientX - left) / width, (event.clientY - top) / height]);
  table.goOnFromHere();
};

// A list that was used with the mouse would keep the arrows for itself.
let isPointing = false;
addEventListener("pointerdown", () => (isPointing = true), true);
addEventListener("keydown", () => (isPointing = false), true);
addEventListener("change", ({ target }) => isPointing && target.matches("select") && target.blur());

// The arena does not run on while its player is elsewhere.
addEventListener("blur", () => {
  forgetWishes();
  if (table.steeringSeats().length) table.setPaused(true);
});

async function openAddress() {
  const stored = restore();
  if (stored && (await table.open(stored, stored.step < stored.actions.length))) return;
  const reason = location.hash && (stored ? byId("error").textContent : "it is damaged");
  await table.chooseGame("othello");
  if (reason) complain(`Cannot open the game in the address: ${reason}`);
}

setUpKeys();
setUpRecords(table.openRecorded);
addEventListener("hashchange", openAddress);
openAddress();
