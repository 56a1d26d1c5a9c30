// In a game for one, an agent plays the same dice or cities afterwards.

import { ask, recall } from "./api.js";
import { byId, formatNumber } from "./dom.js";
import { shownScore } from "./session.js";
import { waitFor } from "./status.js";

export async function playRival({ game, seed, rival }, view, isStale, watch) {
  const played = { game, seed, actions: [] };
  byId("rival-result").hidden = false;
  byId("watch-rival").hidden = true;
  byId("rival-text").textContent = `${rival} is playing the same game…`;
  let seen = await recall("position", played);
  while (seen.movers.length && !isStale()) {
    const { action } = await waitFor(ask("move", { ...played, agent: rival }));
    played.actions.push(action);
    seen = await recall("position", played);
  }
  if (isStale()) return;
  const [own, other] = [view, seen].map((each) => formatNumber(shownScore(game, each.returns[0])));
  const verdict = seen.returns[0] > view.returns[0] ? "did better" : "did worse";
  byId("rival-text").textContent = `${rival} ${own === other ? "did the same" : verdict}.`;
  byId("seats").lastChild.querySelector(".total").textContent = other;
  byId("watch-rival").hidden = false;
  byId("watch-rival").onclick = () => watch({ ...played, players: [rival] });
}
