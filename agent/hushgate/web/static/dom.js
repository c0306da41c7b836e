// Builds elements. Text only ever becomes a text node, so a name cannot become markup.

/** Make an element: h("p.muted", {title: "x", onclick}, "text", child). Attributes are optional. */
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  return complete(element, parts);
}

export function svg(tag, ...parts) {
  return complete(document.createElementNS("http://www.w3.org/2000/svg", tag), parts);
}

/** Replace an element's content. Arrays are flattened, and null, undefined and false are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isPresent));
  return element;
}

function complete(element, parts) {
  const attributes = parts[0]?.constructor === Object ? parts.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isPresent(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, parts);
}

function isPresent(value) {
  return value !== null && value !== undefined && value !== false;
}

const sheets = {};

/** Load a page's own style sheet, once. A page awaits this at the top of its module. */
export function stylesheet(url) {
  return (sheets[url] ??= new Promise((done) => {
    document.head.append(h("link", { rel: "stylesheet", href: url, onload: done, onerror: done }));
  }));
}
