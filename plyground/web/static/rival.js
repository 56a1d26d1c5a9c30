// In a game for one, an agent plays the same dice or cities afterwards.

import { ask, recall } from "./api.js";
import { byId } from "./dom.js";
import { store } from "./history.js";
import { displayName, scoreText } from "./narration.js";
import { drawTotal } from "./panel.js";
import { waitFor } from "./status.js";

// The rival's game, as a record would have it. It goes on from where it was left, if `canPlay`.
export async function playRival(session, canPlay, signal) {
  const { game, seed, rival, rivalGame } = session;
  const { actions, forfeit } = rivalGame ?? { actions: [], forfeit: null };
  const { movers, returns } = await recall("position", { game, seed, actions, forfeit });
  if (!movers.length || !canPlay || signal?.aborted) {
    return { players: [rival], seed, actions, forfeit, returns, finished: !movers.length };
  }
  const more = await waitFor(ask("move", { game, seed, actions, agent: rival, rest: true }, signal));
  // Save may be playing it too, and the first answer counts.
  if (session.rivalGame === rivalGame) session.rivalGame = { actions: [...actions, ...more.actions], forfeit };
  return playRival(session, canPlay, signal);
}

export async function showRival(session, end, canPlay, signal, watch) {
  const name = displayName(session.rival);
  byId("rival-result").hidden = false;
  byId("watch-rival").hidden = true;
  byId("rival-text").textContent = `${name} is playing the same game…`;
  const played = await playRival(session, canPlay, signal);
  if (signal.aborted) return;
  store(session);
  const [own, other] = [end, played].map((each) => scoreText(session.game, each.returns[0]));
  const compared = played.returns[0] > end.returns[0] ? "did better" : "did worse";
  const verdict = !played.finished ? "did not finish" : own === other ? "did the same" : compared;
  byId("rival-text").textContent = `${name} ${played.forfeit ? "forfeited" : verdict}.`;
  drawTotal(1, played.finished ? other : "");
  byId("watch-rival").hidden = false;
  byId("watch-rival").onclick = () => watch(played);
}
