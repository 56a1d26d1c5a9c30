// The list of games, the players and the list of moves.

import { byId, element, keyed, refill, setText } from "./dom.js";
import { displayName, playedBy, scoreText } from "./narration.js";
import { HUMAN, RECORDED, about, holderAt, presentHolder } from "./session.js";

export function drawGames(specs, current, choose) {
  const buttons = specs.map((spec) => {
    const properties = { className: "quiet", title: spec, ariaCurrent: spec === current, onclick: () => choose(spec) };
    return keyed(spec, element("button", properties, about(spec).title));
  });
  refill(byId("games"), buttons);
}

// Arrows change a list at each press. Then the choice counts only once the keyboard leaves it.
function onChosen(select, choose) {
  let [settled, isBrowsing] = [select.value, false];
  const settle = () => {
    isBrowsing = false;
    if (select.value !== settled && select.isConnected) choose((settled = select.value));
  };
  select.onpointerdown = () => (isBrowsing = false);
  select.onchange = () => isBrowsing || settle();
  select.onblur = settle;
  select.onkeydown = (event) => {
    isBrowsing = true;
    if (event.key === "Escape") select.value = settled;
    if (event.key !== "Enter") return;
    event.preventDefault();
    settle();
  };
}

function chooser(key, leading, agents, chosen, choose) {
  const groups = [...new Set(agents.map((agent) => agent.group))].map((label) => {
    const members = agents.filter((agent) => agent.group === label);
    return element("optgroup", { label }, ...members.map((each) => new Option(each.label, each.id)));
  });
  const select = keyed(key, element("select", { id: key }, ...leading, ...groups));
  select.value = chosen;
  onChosen(select, choose);
  return select;
}

function seatRow({ name, colour }, select) {
  const swatch = element("span", { className: "swatch" });
  swatch.style.background = colour;
  const total = element("b", { className: "total" });
  const parts = [swatch, element("span", {}, name), select, total, element("small", { className: "note" })];
  return element("label", { className: "seat" }, ...parts);
}

// Apart from `drawTurn`, because a list that is open must not be replaced at each move.
export function drawSeats(session, view, agents, chooseSeat, chooseRival) {
  const rows = session.seats.map((holder, seat) => {
    const leading = [new Option("You", HUMAN)];
    if (session.names[seat]) leading.push(new Option(`${session.names[seat]} (recorded)`, RECORDED));
    const select = chooser(`seat-${seat}`, leading, agents, holder, (id) => chooseSeat(seat, id));
    return seatRow(view.seats[seat], select);
  });
  if (session.seats.length === 1) {
    const leading = [new Option("Nobody", "")];
    const isGone = session.rival && !agents.some((agent) => agent.id === session.rival);
    if (isGone) leading.push(new Option(`${session.rival} (recorded)`, session.rival));
    const select = chooser("rival", leading, agents, session.rival, chooseRival);
    rows.push(seatRow({ name: "Rival", colour: "var(--muted)" }, select));
  }
  refill(byId("seats"), rows);
}

export function drawTurn(session, view, end) {
  [...byId("seats").children].forEach((row, seat) => {
    const isSeat = seat < view.returns.length;
    const isScored = isSeat && about(session.game).score;
    row.querySelector(".total").textContent = isScored ? scoreText(session.game, view.returns[seat]) : "";
    row.classList.toggle("to-move", view.movers.length === 1 && view.movers[0] === seat);
    const hasMoved = end.history.some((turns) => turns.some((turn) => turn.seat === seat));
    const isOther = hasMoved && playedBy(session, end, seat) !== displayName(presentHolder(session, seat));
    row.lastChild.textContent = isOther ? `Played by: ${playedBy(session, end, seat)}` : "";
  });
}

// `step` is where a side line left `game`. Without one, `game` is the one that was shown before.
export function drawWayBack(step, game, open) {
  const isSideLine = Number.isInteger(step);
  byId("return").hidden = !game;
  setText(byId("way-back-text"), isSideLine ? `A side line from move ${step}.` : game ? "Your last game is kept." : "");
  setText(byId("return"), isSideLine ? "Back to the game" : "Back to it");
  byId("return").onclick = () => open(game);
}

// The slider and the keys do the same, so the list takes no place in the order of tabs.
function historyItem(step, goTo) {
  const parts = [element("i", {}, step), element("span")];
  const button = element("button", { tabIndex: -1, onclick: () => goTo(step) }, ...parts);
  return element("li", {}, button, element("small", { className: "note" }));
}

// A player's name stands under their first move, and again wherever they come back.
export function drawHistory(session, { history }, goTo) {
  const [list, { step }, before] = [byId("history"), session, []];
  const items = list.children;
  while (items.length > history.length) list.lastChild.remove();
  history.forEach((turns, index) => {
    if (index === items.length) list.append(historyItem(index + 1, goTo));
    const [button, note] = items[index].children;
    const names = turns.map(({ seat }) => displayName(holderAt(session, seat, index)));
    setText(button.lastChild, turns.map((turn) => turn.name).join(" / "));
    setText(note, turns.some(({ seat }, at) => before[seat] !== names[at]) ? names.join(" / ") : "");
    turns.forEach(({ seat }, at) => (before[seat] = names[at]));
    Object.assign(button, { title: names.join(" / "), ariaCurrent: index + 1 === step });
  });
  list.classList.toggle("wide", history.some((turns) => turns.length > 1 || turns[0].name.length > 6));
  list.scrollTop = (items[step - 1]?.offsetTop ?? 0) - list.clientHeight / 2;
  Object.assign(byId("step"), { max: history.length, value: step, disabled: !history.length });
}
