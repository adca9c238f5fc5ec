// Builds elements. A string is only ever made a text node or an attribute's value.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === null || value === false) continue;
    if (name === "style") Object.assign(element.style, value); // the content policy forbids style attributes
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return put(element, children);
}

/** Replaces an element's children. Lists are flattened, and what is false, null, undefined or "" is left out. */
export function put(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) if (child || child === 0) fragment.append(child);
  element.replaceChildren(fragment);
  return element;
}

/** Makes an element from "tag.class.class". */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  return fill(element, attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const drawnFrom = new WeakMap();

/**
 * Fills an element with draw(data), unless it already shows that data, so that an update disturbs no selection.
 * Focus returns to the element with the same data-key.
 */
export function paint(element, data, draw) {
  const signature = JSON.stringify(data);
  if (drawnFrom.get(element) === signature) return;
  drawnFrom.set(element, signature);
  const focused = element.contains(document.activeElement) && document.activeElement.dataset.key;
  put(element, draw(data));
  if (focused) element.querySelector(`[data-key="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}

/**
 * Keeps one child of parent for each item, in order, and gives update to call with the items as they are now.
 * A child lasts as long as its key does, and with it its focus and whatever was typed into it.
 */
export function keyed(parent, key, make, refresh = () => {}) {
  let children = new Map();
  return (items) => {
    const before = children;
    children = new Map();
    for (const item of items) {
      const id = key(item);
      if (!children.has(id)) children.set(id, before.get(id) ?? make(item));
      refresh(children.get(id), item);
    }
    for (const [id, child] of before) if (!children.has(id)) child.remove();
    let next = parent.firstChild;
    for (const child of children.values()) {
      if (child === next) next = next.nextSibling;
      else parent.insertBefore(child, next);
    }
    return children;
  };
}

export function zoomButtons(zoom, fit) {
  const button = (text, label, onclick) => h("button.button", { "aria-label": label, title: label, onclick }, text);
  return h("div.zoom.push", {}, button("−", "Zoom out", () => zoom(-1)), button("Fit", "Fit to the window", fit), button("+", "Zoom in", () => zoom(1)));
}

export const legend = (...entries) =>
  h("ul.legend", {}, entries.map(([kind, text]) => h("li", {}, h("i", { class: kind }), text)));

export function empty(title, hint) {
  return h("div.empty", {}, h("strong", {}, title), hint && h("p", {}, hint));
}

/** A titled list, or nothing if there are no items. */
export function listing(title, items, kind = "plain") {
  return items?.length > 0 && h("section.listing", {}, h("h4", {}, title), h(`ul.${kind}`, {}, items.map((item) => h("li", {}, item))));
}

/** A bar made of [share, state] parts, with shares from 0 to 1. */
export function meter(...parts) {
  const part = ([share, state]) => share > 0 && h("i", { "data-state": state, style: { width: `${Math.min(share, 1) * 100}%` } });
  return h("div.meter", { "aria-hidden": "true" }, parts.map(part));
}
