// The server's routes. A position and its values never change, so they are remembered.

const MOST_REMEMBERED = 600;
const LARGEST_UPLOAD = 16 << 20;
const remembered = new Map();

async function request(route, options) {
  let response;
  try {
    response = await fetch(`api/${route}`, options);
  } catch {
    options?.signal?.throwIfAborted();
    throw new Error("The server does not answer. Start plyground serve again: the game is kept.");
  }
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(answer.error), { isAnswer: true });
}

export async function get(route, query = {}) {
  return (await request(`${route}?${new URLSearchParams(query)}`)).json();
}

// Once `signal` aborts, the server stops working on the request.
export function post(route, fields, signal) {
  const headers = { "Content-Type": "application/json" };
  return request(route, { method: "POST", headers, body: JSON.stringify(fields), signal });
}

export const ask = async (route, fields, signal) => (await post(route, fields, signal)).json();

export async function recall(route, fields, signal) {
  const key = JSON.stringify([route, fields]);
  if (remembered.has(key)) return remembered.get(key);
  const answer = ask(route, fields, signal);
  answer.catch(() => remembered.get(key) === answer && remembered.delete(key));
  // A request that may be abandoned cannot be shared.
  if (signal) await answer;
  if (remembered.size >= MOST_REMEMBERED) remembered.delete(remembered.keys().next().value);
  remembered.set(key, answer);
  return answer;
}

async function contentOf(files) {
  if (files.reduce((size, file) => size + file.size, 0) > LARGEST_UPLOAD) {
    throw new Error("That is over 16 MB. Give larger files to plyground serve.");
  }
  const read = (file) =>
    file.arrayBuffer().catch(() => {
      throw new Error(`${file.name} has changed, or is gone. Open it again.`);
    });
  return Promise.all(files.map(read));
}

export async function upload(file, query) {
  const [body] = await contentOf([file]);
  return (await request(`record?${new URLSearchParams({ ...query, name: file.name })}`, { method: "POST", body })).json();
}

export async function uploadMasters(game, files) {
  const body = new FormData();
  (await contentOf(files)).forEach((content, at) => body.append("files", new Blob([content]), files[at].name));
  return (await request(`masters?${new URLSearchParams({ game })}`, { method: "PUT", body })).json();
}
