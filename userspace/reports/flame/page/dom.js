// @ts-check
// Every element is made here, and strings become text nodes: no name is ever parsed as markup.

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/**
 * @param {string} className
 * @param {() => void} action
 * @param {(Node | string)[]} children
 */
function button(className, action, ...children) {
  const made = element("button", className, ...children);
  made.addEventListener("click", action);
  return made;
}

/**
 * @param {Element} toggle
 * @param {boolean} pressed
 */
function setPressed(toggle, pressed) {
  toggle.setAttribute("aria-pressed", String(pressed));
}

/**
 * A piece of a bar.
 * @param {string} className
 * @param {number} share
 */
function strip(className, share) {
  const made = element("span", className);
  made.style.width = `${100 * (share || 0)}%`;
  return made;
}

/**
 * Replaces the children, and keeps the keyboard on the button in the same place.
 * @param {HTMLElement} parent
 * @param {HTMLElement[]} children
 */
function refill(parent, children) {
  const buttons = () => [...parent.querySelectorAll("button")];
  const focused = buttons().findIndex((candidate) => candidate === document.activeElement);
  parent.replaceChildren(...children);
  buttons()[focused]?.focus({ preventScroll: true });
}
