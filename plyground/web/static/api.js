// The server's routes. A position and its values never change, so they are remembered.

const MOST_REMEMBERED = 600;
const remembered = new Map();

async function request(route, options) {
  let response;
  try {
    response = await fetch(`api/${route}`, options);
  } catch {
    throw new Error("The server does not answer. Start plyground serve again: the game is kept.");
  }
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  throw new Error(answer.error);
}

export async function get(route, query = {}) {
  return (await request(`${route}?${new URLSearchParams(query)}`)).json();
}

export function post(route, fields) {
  const headers = { "Content-Type": "application/json" };
  return request(route, { method: "POST", headers, body: JSON.stringify(fields) });
}

export const ask = async (route, fields) => (await post(route, fields)).json();

export function recall(route, fields) {
  const key = JSON.stringify([route, fields]);
  if (!remembered.has(key)) {
    if (remembered.size >= MOST_REMEMBERED) remembered.delete(remembered.keys().next().value);
    remembered.set(key, ask(route, fields));
    remembered.get(key).catch(() => remembered.delete(key));
  }
  return remembered.get(key);
}

export async function upload(file, first) {
  const options = { method: "POST", body: await file.arrayBuffer() };
  return (await request(`record?first=${first}`, options)).json();
}
