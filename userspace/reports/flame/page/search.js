// @ts-check
// Finds functions by their name or their image's, and the stacks that hold them.

/**
 * @typedef {object} Match
 * @property {Uint8Array} functions
 * @property {Uint8Array} stacks 1 for a node that matches or is below one that does.
 * @property {boolean} [isBadPattern]
 */

/**
 * Names are full of brackets and dots, so the text is a pattern only if no name contains it.
 * @param {Model} model
 * @param {string} text
 * @returns {Match | null}
 */
function search(model, text) {
  if (!text) return null;
  /** @param {(name: string) => boolean} test */
  const mark = (test) =>
    matchStacks(model, (id) => id > 0 && (test(model.names[id]) || test(model.images[id])));
  const lower = text.toLowerCase();
  const literal = mark((name) => name.toLowerCase().includes(lower));
  if (literal.functions.includes(1)) return literal;
  try {
    const pattern = new RegExp(text, "i");
    return mark((name) => name !== "" && pattern.test(name));
  } catch {
    return { ...literal, isBadPattern: true };
  }
}

/**
 * @param {Model} model
 * @param {(id: number) => boolean} matches
 * @returns {Match}
 */
function matchStacks(model, matches) {
  const functions = model.kinds.map((_, id) => Number(matches(id)));
  const stacks = new Uint8Array(model.nodes);
  for (let node = 0; node < model.nodes; node++) {
    if (!functions[model.function[node]]) continue;
    stacks.fill(1, node, model.end[node]);
    node = model.end[node] - 1;
  }
  return { functions, stacks };
}
