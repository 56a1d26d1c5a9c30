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
  centreTab();
}

// On a small screen the tabs are one row that scrolls.
function centreTab() {
  const [row, tab] = [byId("games"), byId("games").querySelector("[aria-current=true]")];
  if (tab) row.scrollLeft = tab.offsetLeft + (tab.offsetWidth - row.clientWidth) / 2;
}
new ResizeObserver(centreTab).observe(byId("games"));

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

export function swatch(colour) {
  const made = element("span", { className: "swatch" });
  made.style.background = colour;
  return made;
}

const RIVAL = { name: "Rival", colour: "var(--muted)" };

function seatRow({ name, colour }, select) {
  const total = element("b", { className: "total" });
  const parts = [swatch(colour), element("span", {}, name), select, total, element("small", { className: "note" })];
  return element("label", { className: "seat" }, ...parts);
}

// Apart from `drawTurn`, because a list that is open must not be replaced at each move.
export function drawSeats(session, view, agents, chooseSeat, chooseRival) {
  const rows = session.seats.map((holder, seat) => {
    const leading = [new Option("You", HUMAN)];
    const name = session.names[seat];
    if (name && name !== HUMAN && name !== holder) leading.push(new Option(`${name} (recorded)`, RECORDED));
    const select = chooser(`seat-${seat}`, leading, agents, holder, (id) => chooseSeat(seat, id));
    return seatRow(view.seats[seat], select);
  });
  if (session.seats.length === 1) {
    const leading = [new Option("Nobody", "")];
    const isGone = session.rival && !agents.some((agent) => agent.id === session.rival);
    if (isGone) leading.push(new Option(`${session.rival} (recorded)`, session.rival));
    const select = chooser("rival", leading, agents, session.rival, chooseRival);
    rows.push(seatRow(RIVAL, select));
  }
  refill(byId("seats"), rows);
  const scored = about(session.game).score ? [...view.seats, RIVAL].slice(0, rows.length) : [];
  const score = ({ name, colour }) => element("span", { className: "row" }, swatch(colour), name, element("b"));
  byId("scores").replaceChildren(...scored.map(score));
}

// In the seat's row, and on a small screen beside the board too.
export function drawTotal(seat, text) {
  for (const list of ["seats", "scores"]) byId(list).children[seat]?.querySelector("b").replaceChildren(text);
}

export function drawTurn(session, view, end) {
  [...byId("seats").children].forEach((row, seat) => {
    const isSeat = seat < view.returns.length;
    const isScored = isSeat && about(session.game).score;
    drawTotal(seat, isScored ? scoreText(session.game, view.returns[seat]) : "");
    row.classList.toggle("to-move", view.movers.length === 1 && view.movers[0] === seat);
    const hasMoved = end.history.some((turns) => turns.some((turn) => turn.seat === seat));
    const isOther = hasMoved && playedBy(session, end, seat) !== displayName(presentHolder(session, seat));
    row.lastChild.textContent = isOther ? `Played by: ${playedBy(session, end, seat)}` : "";
  });
}

export function drawWayBack(text = "", label = "", go = null) {
  setText(byId("way-back-text"), text);
  setText(byId("return"), label);
  Object.assign(byId("return"), { hidden: !go, onclick: go });
}

// The slider and the keys do the same, so the list takes no place in the order of tabs.
function historyItem(step, goTo) {
  const parts = [element("i"), element("span")];
  const button = element("button", { tabIndex: -1, onclick: () => goTo(step) }, ...parts);
  return element("li", {}, button, element("small", { className: "note" }));
}

// A player's name stands under their first move, and again wherever they come back.
export function drawHistory(session, { history, numbers }, goTo) {
  const [list, { step }, before] = [byId("history"), session, []];
  const items = list.children;
  while (items.length > history.length) list.lastChild.remove();
  history.forEach((turns, index) => {
    if (index === items.length) list.append(historyItem(index + 1, goTo));
    const [button, note] = items[index].children;
    const names = turns.map(({ seat }) => displayName(holderAt(session, seat, index)));
    setText(button.firstChild, `${numbers[index] ?? ""}`);
    setText(button.lastChild, turns.map((turn) => turn.name).join(" / "));
    setText(note, turns.some(({ seat }, at) => before[seat] !== names[at]) ? names.join(" / ") : "");
    turns.forEach(({ seat }, at) => (before[seat] = names[at]));
    Object.assign(button, { title: names.join(" / "), ariaCurrent: index + 1 === step });
  });
  list.classList.toggle("wide", history.some((turns) => turns.length > 1 || turns[0].name.length > 6));
  list.scrollTop = (items[step - 1]?.offsetTop ?? 0) - list.clientHeight / 2;
  Object.assign(byId("step"), { max: history.length, value: step, disabled: !history.length });
}
