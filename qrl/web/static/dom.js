// Building elements. Text only ever becomes a text node, so nothing that a user or a model wrote is read as markup.

const isShown = (value) => value !== null && value !== undefined && value !== false && value !== "";

/** An element. An attribute that is a function is a listener, and empty attributes and children are left out. */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.replace(/^on/, ""), value);
    else if (isShown(value)) node.setAttribute(name, value);
  }
  return fill(node, ...children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(isShown));
  return node;
}

/** A link to a web page. With any other kind of address, it is only its text. */
export function link(address, text) {
  return /^https?:\/\//.test(address ?? "") ? element("a", { href: address, rel: "noreferrer" }, text) : text;
}

export const byId = (id) => document.getElementById(id);
export const tag = (style, text) => element("span", { class: `tag ${style}` }, text);
export const aside = (...children) => element("p", { class: "muted small" }, children);
export const warning = (...children) => element("p", { class: "warning" }, children);
