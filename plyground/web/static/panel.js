// The list of games, the players and the list of moves.

import { byId, element, formatNumber, keyed, refill, setText } from "./dom.js";
import { HUMAN, RECORDED, about, shownScore } from "./session.js";

export function drawGames(specs, current, choose) {
  const buttons = specs.map((spec) => {
    const properties = { className: "quiet", ariaCurrent: spec === current, onclick: () => choose(spec) };
    return keyed(spec, element("button", properties, about(spec).title));
  });
  refill(byId("games"), buttons);
}

function chooser(key, leading, agents, chosen, choose) {
  const groups = [...new Set(agents.map((agent) => agent.group))].map((label) => {
    const members = agents.filter((agent) => agent.group === label);
    return element("optgroup", { label }, ...members.map((each) => new Option(each.label, each.id)));
  });
  const select = keyed(key, element("select", { id: key }, ...leading, ...groups));
  select.value = chosen;
  select.onchange = () => choose(select.value);
  return select;
}

function seatRow({ name, colour }, select) {
  const swatch = element("span", { className: "swatch" });
  swatch.style.background = colour;
  const total = element("b", { className: "total" });
  return element("label", { className: "seat" }, swatch, element("span", {}, name), select, total);
}

// Apart from `drawTurn`, because a list that is open must not be replaced at each move.
export function drawSeats(session, view, agents, chooseSeat, chooseRival) {
  const rows = session.seats.map((holder, seat) => {
    const leading = [new Option("You", HUMAN)];
    if (session.names[seat]) leading.push(new Option(`${session.names[seat]} (recorded)`, RECORDED));
    const select = chooser(`seat-${seat}`, leading, agents, holder, (id) => chooseSeat(seat, id));
    return seatRow(view.seats[seat] ?? { name: "Player", colour: "var(--accent)" }, select);
  });
  if (session.seats.length === 1) {
    const select = chooser("rival", [new Option("Nobody", "")], agents, session.rival, chooseRival);
    rows.push(seatRow({ name: "Rival", colour: "var(--muted)" }, select));
  }
  refill(byId("seats"), rows);
}

export function drawTurn(session, view) {
  [...byId("seats").children].forEach((row, seat) => {
    const isScored = about(session.game).score && seat < view.returns.length;
    const total = isScored ? formatNumber(shownScore(session.game, view.returns[seat])) : "";
    row.querySelector(".total").textContent = total;
    row.classList.toggle("to-move", view.movers.length === 1 && view.movers[0] === seat);
  });
}

// The slider and the keys do the same, so the list takes no place in the order of tabs.
function historyItem(step, goTo) {
  const parts = [element("i", {}, step), element("span")];
  return element("li", {}, element("button", { tabIndex: -1, onclick: () => goTo(step) }, ...parts));
}

export function drawHistory(history, step, goTo) {
  const list = byId("history");
  const items = list.children;
  while (items.length > history.length) list.lastChild.remove();
  history.forEach((turns, index) => {
    if (index === items.length) list.append(historyItem(index + 1, goTo));
    const button = items[index].firstChild;
    setText(button.lastChild, turns.map((turn) => turn.name).join(" / "));
    button.ariaCurrent = index + 1 === step;
  });
  list.classList.toggle("wide", history[0]?.length > 1);
  list.scrollTop = (items[step - 1]?.offsetTop ?? 0) - list.clientHeight / 2;
  Object.assign(byId("step"), { max: history.length, value: step, disabled: !history.length });
}
