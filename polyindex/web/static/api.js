// Calls to the server, and addresses of pages.
import { Problem } from "./dom.js";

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
      throw new Problem("The server does not answer. Is polyindex serve still running?");
    },
  );
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({}));
  throw new Problem(detail ?? `The server could not answer (${response.status} ${response.statusText}).`);
}

/** Makes a function like `api` whose calls never settle once a later one has been made. */
export function latestOnly() {
  let latest;
  const call = (...request) =>
    new Promise((resolve, reject) => {
      const mine = (latest = api(...request));
      mine.then(
        (answer) => mine === latest && resolve(answer),
        (error) => mine === latest && reject(error),
      );
    });
  call.cancel = () => (latest = null);
  return call;
}
