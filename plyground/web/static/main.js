// Ties the page's buttons to the game, and opens the first game.

import { get } from "./api.js";
import { byId } from "./dom.js";
import { stepAt } from "./graph.js";
import { restore } from "./history.js";
import { setUpKeys } from "./keys.js";
import { setUpKept, setUpRecords } from "./records.js";
import { complain } from "./status.js";
import { forgetWishes, headFor } from "./steering.js";
import * as play from "./play.js";
import { zoomBy } from "./zoom.js";

const CLICKS = {
  new: () => play.newGame(),
  undo: play.undo,
  swap: play.swapSides,
  save: play.save,
  values: ({ target }) => play.setValues(target.checked),
  first: () => play.goTo(0),
  back: () => play.stepBy(-1),
  pause: () => play.setPaused(),
  forward: () => play.stepBy(1),
  last: () => play.goTo(Infinity),
  "zoom-in": () => zoomBy(2),
  "zoom-out": () => zoomBy(1 / 2),
  "open-help": () => byId("help").showModal(),
};
for (const [id, action] of Object.entries(CLICKS)) byId(id).addEventListener("click", action);

byId("error").onclick = () => complain("");
byId("pace").onchange = ({ target }) => play.setPace(Number(target.value));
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
  // Only a fresh press starts a side line.
  if (event.type === "pointermove" && play.isReviewing()) return;
  const { left, top, width, height } = byId("board").getBoundingClientRect();
  headFor(seat, [(event.clientX - left) / width, (event.clientY - top) / height]);
  play.goOnFromHere();
};

// A list that was used with the mouse would keep the arrows for itself, and a button Enter.
let isPointing = false;
addEventListener("pointerdown", () => (isPointing = true), true);
addEventListener("keydown", () => (isPointing = false), true);
addEventListener("change", ({ target }) => isPointing && target.matches("select") && target.blur());
addEventListener("click", ({ target, detail }) => detail && target.closest("button")?.blur(), true);

addEventListener("blur", () => {
  forgetWishes();
  play.lookAway();
});

// No game runs on behind a dialog.
const dialogs = new MutationObserver(() => {
  play.lookAway();
  play.refresh();
});
for (const dialog of document.querySelectorAll("dialog")) dialogs.observe(dialog, { attributeFilter: ["open"] });

// The board takes the height that the header leaves, however many rows its tabs need.
new ResizeObserver(([{ target }]) => {
  document.body.style.setProperty("--header", `${target.offsetHeight}px`);
}).observe(document.querySelector("header"));

async function openAddress() {
  const stored = restore();
  if (stored && (await play.open(stored))) return;
  const reason = location.hash && (stored ? byId("error").textContent : "it is damaged");
  const menu = await get("menu").catch((error) => complain(error.message));
  if (!menu) return;
  await play.chooseGame(menu.games[0]);
  if (reason) complain(`Cannot open the game in the address: ${reason}`);
}

setUpKeys();
setUpRecords();
setUpKept();
addEventListener("popstate", openAddress);
openAddress();
