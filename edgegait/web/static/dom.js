// Names and messages only ever become text nodes.
export const $ = (selector) => document.querySelector(selector);
export const all = (selector) => [...document.querySelectorAll(selector)];
export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
export const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));

// `kind` is a tag and its classes, as in "span.soft".
export function element(kind, properties = {}, ...children) {
  const [tag, ...classes] = kind.split(".");
  const made = Object.assign(document.createElement(tag), properties);
  made.classList.add(...classes.filter(Boolean));
  made.append(...children.filter(Boolean));
  return made;
}

export function drawing(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const pair of Object.entries(attributes)) made.setAttribute(...pair);
  made.append(...children);
  return made;
}

export const button = (text, onclick, kind = "") => element(`button.${kind}`, { type: "button", onclick }, text);

export function row(before, title, detail, ...after) {
  const text = element("div.text", {}, element("b", {}, title), element("span.soft", {}, detail));
  return element("li", {}, before, text, ...after);
}

// An item that has not changed keeps its element, so no picture is fetched twice and no tap is lost.
export function fill(list, items, make) {
  const old = new Map([...list.children].map((child) => [child.key, child]));
  const wanted = items.map((item) => {
    const key = JSON.stringify(item), kept = old.get(key);
    old.delete(key);
    return kept ?? Object.assign(make(item), { key });
  });
  for (const gone of old.values()) gone.remove();
  wanted.forEach((child, index) => list.children[index] === child || list.insertBefore(child, list.children[index] ?? null));
  while (list.children.length > wanted.length) list.lastChild.remove();
}

let messageTimer;
export function say(text, { isError = false, action = null } = {}) {
  $("#message").replaceChildren(...[text, action].filter(Boolean));
  $("#message").classList.toggle("bad", isError);
  clearTimeout(messageTimer);
  messageTimer = setTimeout(() => $("#message").replaceChildren(), 6000 + 60 * (text?.length ?? 0));
}

// `content` is given a function that closes the dialog with a value. Any other way out gives null.
export function ask(content) {
  return new Promise((resolve) => {
    const dialog = $("#dialog");
    let value = null;
    dialog.replaceChildren(...content((chosen) => { value = chosen; dialog.close(); }).filter(Boolean));
    dialog.onclose = () => resolve(value);
    dialog.showModal();
  });
}

export const confirmed = (question) => ask((close) => [
  element("p", {}, question),
  element("div.buttons", {}, button("Cancel", () => close(false)), button("Go on", () => close(true), "primary")),
]);

export function onSubmit(selector, handle) {
  const form = $(selector);
  form.onsubmit = (event) => {
    event.preventDefault();
    const fields = {};
    for (const { name, type, value, checked } of form.querySelectorAll("[name]")) {
      if (type === "checkbox") fields[name] = [...(fields[name] ?? []), ...(checked ? [value] : [])];
      else if (value) fields[name] = type === "number" ? Number(value) : value;
    }
    handle(fields, form);
  };
}

// The second tap of a double tap would land on whatever has moved under the finger.
let lastTap = { timeStamp: -Infinity };
addEventListener("click", (event) => {
  if (!event.detail || !event.target.closest("button")) return;
  const isNear = Math.hypot(event.clientX - lastTap.clientX, event.clientY - lastTap.clientY) < 24;
  if (isNear && event.timeStamp - lastTap.timeStamp < 600) {
    event.preventDefault();
    event.stopPropagation();
  } else lastTap = event;
}, true);

for (const place of all("[data-consent]")) place.append($("#consent-fields").content.cloneNode(true));
