// @ts-check
// A zoom is the steps from the root to the frame that fills the width. A step is a function, or a
// negative number for that many of the narrowest calls together.

/**
 * What is drawn below a frame, widest first. Below merged calls stand those calls themselves.
 * @param {{calls: Call[], merged: boolean}} frame
 * @param {number} side
 */
function callsBelow({ calls, merged }, side) {
  /** @param {Call} call */
  const weight = (call) => call.amounts[side].weight;
  return (merged ? calls : calls[0].children())
    .filter((call) => weight(call) > 0)
    .sort((left, right) => weight(right) - weight(left) || left.id - right.id);
}

/**
 * The calls at each step, or null if the tree has no such frame.
 * @param {Call} tree
 * @param {number[]} zoom
 * @param {number} side
 */
function followZoom(tree, zoom, side) {
  let at = { calls: [tree], merged: false };
  const steps = [];
  for (const step of zoom) {
    const below = callsBelow(at, side);
    const calls = step < 0 ? below.slice(step) : below.filter((call) => call.id === step);
    if (!calls.length) return null;
    steps.push((at = { calls, merged: step < 0 }));
  }
  return steps;
}

/** @param {Frame} frame */
function zoomOf(frame) {
  const zoom = [];
  for (let at = frame; at.parent; at = at.parent)
    zoom.push(at.merged ? -at.calls.length : at.calls[0].id);
  return zoom.reverse();
}

/**
 * The zoom that shows the same function once the graph is turned over: at its widest frame.
 * @param {View} view
 */
function turnedZoom({ model, tallies, choices }) {
  const functions = choices.zoom.filter((step) => step >= 0);
  if (!choices.inverted) return functions.slice(-1);
  let [widest, most] = [0, 0];
  for (let node = 1; node < model.nodes; node++) {
    if (model.function[node] !== functions[0]) continue;
    const { weight } = tallies[choices.side].between(node, model.end[node]);
    if (weight > most) [widest, most] = [node, weight];
  }
  const zoom = [];
  for (let node = widest; node; node = model.parent[node]) zoom.push(model.function[node]);
  return zoom.reverse();
}
