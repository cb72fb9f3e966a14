// Calls to the server, and addresses of pages.
import { Problem, showMessage } from "./dom.js";

let wasSilent = false; // whether the server failed to answer the last call

/** `path` with a query string. Empty values are left out, and a list repeats its name. */
export function url(path, parameters = {}) {
  const pairs = Object.entries(parameters).flatMap(([name, value]) =>
    [value].flat().map((one) => [name, one]),
  );
  const query = String(new URLSearchParams(pairs.filter(([, value]) => (value ?? "") !== "")));
  return query ? `${path}?${query}` : path;
}

/** The JSON that a route gives. A `body`, which is a file or JSON data, is posted. Errors are for the user. */
export async function api(route, parameters, body) {
  const post =
    body instanceof Blob
      ? { body, headers: { "Content-Type": "application/octet-stream" } }
      : { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const response = await fetch(url(`/api/${route}`, parameters), body && { method: "POST", ...post }).catch(
    () => {
      wasSilent = true;
      throw new Problem("The server does not answer. Is polyindex serve still running?");
    },
  );
  if (wasSilent) showMessage();
  wasSilent = false;
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({}));
  const { status, statusText } = response;
  throw Object.assign(new Problem(detail ?? `The server could not answer (${status} ${statusText}).`), {
    status,
  });
}

/** Makes a function that passes a promise on, which never settles once a later one has been passed. */
export function latestOnly() {
  let turn = 0;
  const pass = (promise) =>
    new Promise((resolve, reject) => {
      const mine = ++turn;
      Promise.resolve(promise).then(
        (answer) => mine === turn && resolve(answer),
        (error) => mine === turn && reject(error),
      );
    });
  pass.cancel = () => turn++;
  return pass;
}
