// The OpenAPI document as a page, with a form to try each GET route.
import { url } from "./api.js";
import { $, fill, h } from "./dom.js";

const withCode = (text = "") => text.split("`").map((part, at) => (at % 2 ? h("code", null, part) : part));

export async function show() {
  document.title = "API – polyindex";
  const { paths, components } = await (await fetch("/openapi.json")).json();
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => route(path, method, operation, components.schemas)),
  );
  const intro = h(
    "p.faint",
    null,
    "All that this page does, as JSON. Bad input gets a 4xx status and a message in ",
    h("code", null, "detail"),
    ". The full description is ",
    h("a", { href: "/openapi.json" }, "openapi.json"),
    ".",
  );
  fill($("#main"), h("div.docs", null, h("header.heading", null, h("h1", null, "API")), intro, routes));
}

function route(path, method, { description, parameters = [], requestBody }, schemas) {
  const body = schemas[requestBody?.content["application/json"]?.schema.$ref.split("/").at(-1)];
  const members = Object.entries(body?.properties ?? {}).map(([name, schema]) => ({
    name,
    schema,
    required: body.required.includes(name),
  }));
  const canTry = method === "get";
  const rows = [...parameters, ...members]
    .sort((a, b) => b.required - a.required)
    .map(({ name, required, schema }) => {
      const placeholder = required
        ? "required"
        : schema.type === "array"
          ? "4, 6, 9"
          : String(schema.default ?? "");
      const value = canTry ? h("input", { name, required, placeholder, "aria-label": name }) : placeholder;
      return h(
        "tr",
        null,
        h("td", null, h("code", null, name)),
        h("td", null, withCode(schema.description)),
        h("td", null, value),
      );
    });
  const onsubmit = (event) => {
    event.preventDefault();
    const given = Object.fromEntries(new FormData(event.target));
    for (const { name, schema } of parameters)
      if (schema.type === "array") given[name] = given[name].split(/[\s,;]+/);
    location.assign(url(path, given));
  };
  return h(
    "details.card",
    null,
    h(
      "summary",
      null,
      h("code", null, h("b", null, method.toUpperCase()), ` ${path}`),
      h("p.faint", null, withCode(description)),
    ),
    h(
      "form",
      { onsubmit },
      h("table", null, rows),
      canTry
        ? h("button.primary", null, "Try it")
        : h("p", null, requestBody.description ?? "The body is a JSON object."),
    ),
  );
}
