// Building elements. Text goes in as text, never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Where the keyboard was, it stays: on the child with the same key, or else on the first.
export function refill(parent, children) {
  const focused = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(...children);
  if (focused) {
    const keyed = [...parent.querySelectorAll("[data-key]")];
    (keyed.find((each) => each.dataset.key === focused) ?? keyed[0])?.focus({ preventScroll: true });
  }
}

export function keyed(key, made) {
  made.dataset.key = key;
  return made;
}

// A screen reader repeats a live region whenever it is written.
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

export const formatNumber = (number) => `${Math.round(number * 100) / 100}`;
