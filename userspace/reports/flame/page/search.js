// @ts-check
// Finds functions by name, and the stacks that hold them.

/**
 * @typedef {object} Match
 * @property {Uint8Array} functions
 * @property {Uint8Array} stacks 1 for a node that matches or is below one that does.
 */

/**
 * Names are full of brackets and dots, so the text is a pattern only if no name contains it.
 * @param {Model} model
 * @param {string} text
 */
function findFunctions(model, text) {
  /** @param {(name: string) => boolean} test */
  const mark = (test) => Uint8Array.from(model.names, (name, id) => Number(id > 0 && test(name)));
  const lower = text.toLowerCase();
  const literal = mark((name) => name.toLowerCase().includes(lower));
  if (literal.includes(1)) return literal;
  try {
    const pattern = new RegExp(text, "i");
    return mark((name) => pattern.test(name));
  } catch {
    return literal;
  }
}

/**
 * @param {Model} model
 * @param {Uint8Array} functions
 * @returns {Match}
 */
function matchStacks(model, functions) {
  const stacks = new Uint8Array(model.nodes);
  for (let node = 0; node < model.nodes; node++) {
    if (!functions[model.function[node]]) continue;
    stacks.fill(1, node, model.end[node]);
    node = model.end[node] - 1;
  }
  return { functions, stacks };
}
