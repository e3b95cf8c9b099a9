import { confirmed, say } from "./dom.js";

// The name of this load of the page, by which the door knows whose walks it is gathering.
export const headers = { "X-Requested-With": crypto.getRandomValues(new Uint32Array(2)).join("-") };
export const address = (route, query = {}) => `${route}?${new URLSearchParams(query)}`;
export const changes = new EventTarget();
let isBusy = false;

export async function get(route, query) {
  const answer = await fetch(address(route, query), { headers, signal: AbortSignal.timeout(15000) });
  if (!answer.ok) throw answer;
  return answer.headers.get("Content-Type").includes("json") ? answer.json() : answer.blob();
}

// Gives the reply, or null if the request failed or the user thought better of it.
export async function post(route, body = {}, query = {}) {
  if (isBusy) return null;
  isBusy = true;
  const slow = setTimeout(() => say("Working…"), 300);
  let answer, reply;
  try {
    answer = await fetch(address(route, query), { method: "POST", headers, body: body instanceof Blob ? body : JSON.stringify(body) });
    reply = await answer.json();
  } catch {
    reply = { error: "The door does not answer, so this may not have been done." };
  }
  clearTimeout(slow);
  isBusy = false;
  say(reply.error ?? reply.message, { isError: Boolean(reply.error) });
  if (reply.question) return await confirmed(reply.question) ? post(route, body, { ...query, confirmed: 1 }) : null;
  changes.dispatchEvent(new Event("change"));
  return reply.error ? null : reply;
}
