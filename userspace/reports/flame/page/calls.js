// @ts-check
// The two trees that the graph shows. A branch is worked out only when it is wide enough to draw.

/**
 * @typedef {object} Call
 * @property {number} id Its function.
 * @property {Amount[]} amounts One for each tally.
 * @property {() => Call[]} children
 */

/**
 * @template Value
 * @param {() => Value} compute
 * @returns {() => Value}
 */
function once(compute) {
  /** @type {Value | undefined} */
  let value;
  return () => (value ??= compute());
}

/**
 * @param {Model} model
 * @param {Tally[]} tallies
 * @returns {Call}
 */
function topDownTree(model, tallies, node = 0) {
  const end = model.end[node];
  const children = once(() => {
    const calls = [];
    for (let child = node + 1; child < end; child = model.end[child])
      if (tallies.some(({ counts }) => counts[model.end[child]] > counts[child]))
        calls.push(topDownTree(model, tallies, child));
    return calls;
  });
  const amounts = tallies.map((tally) => tally.between(node, end));
  return { id: model.function[node], amounts, children };
}

/**
 * @param {Model} model
 * @param {Tally[]} tallies
 * @returns {Call}
 */
function invertedTree(model, tallies) {
  const sampled = new Uint8Array(model.nodes);
  for (const { counts } of tallies)
    for (let node = 1; node < model.nodes; node++)
      if (counts[node + 1] > counts[node]) sampled[node] = 1;
  /** @type {number[]} */
  const stacks = [];
  for (let node = 1; node < model.nodes; node++) if (sampled[node]) stacks.push(node, node);
  return invertedCall(model, tallies, 0, stacks);
}

/**
 * @param {Model} model
 * @param {Tally[]} tallies
 * @param {number} id
 * @param {number[]} stacks In pairs: a leaf, and the next node on its way to the root.
 * @returns {Call}
 */
function invertedCall(model, tallies, id, stacks) {
  const children = once(() => {
    /** @type {Map<number, number[]>} */
    const callers = new Map();
    for (let i = 0; i < stacks.length; i += 2) {
      const next = stacks[i + 1];
      if (!next) continue;
      let shared = callers.get(model.function[next]);
      if (!shared) callers.set(model.function[next], (shared = []));
      shared.push(stacks[i], model.parent[next]);
    }
    stacks = [];
    return Array.from(callers, (entry) => invertedCall(model, tallies, ...entry));
  });
  const amounts = tallies.map(({ weights, counts }) => {
    const amount = { weight: 0, count: 0 };
    for (let i = 0; i < stacks.length; i += 2) {
      amount.weight += weights[stacks[i] + 1] - weights[stacks[i]];
      amount.count += counts[stacks[i] + 1] - counts[stacks[i]];
    }
    return amount;
  });
  return { id, amounts, children };
}
