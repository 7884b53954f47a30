// @ts-check
// Chooses the frames to draw at one zoom. What is too narrow is merged, never dropped.

const MOST_FRAMES = 2500;
const MOST_ROWS = 1100;

/**
 * @typedef {object} Frame The library reads `name`, `value` and `children`.
 * @property {string} name
 * @property {number} value
 * @property {Frame[]} children
 * @property {Frame | null} parent
 * @property {number} depth
 * @property {Amount[]} amounts
 * @property {Call[]} calls One, or the narrow ones that it stands for.
 * @property {boolean} merged
 */

class Frames {
  /**
   * @param {Model} model
   * @param {Call} tree
   * @param {number[]} zoom
   * @param {number} side The tally that sets the widths.
   * @param {number} pixels
   */
  constructor(model, tree, zoom, side, pixels) {
    this.model = model;
    this.side = side;
    this.rows = 0;
    this.root = this.zoomed = this.add(null, [tree], false);
    for (const { calls, merged } of followZoom(tree, zoom, side) ?? [])
      this.zoomed = this.add(this.zoomed, calls, merged);
    for (let above = this.zoomed.parent; above; above = above.parent)
      above.value = this.zoomed.value;
    let least = this.zoomed.value / pixels;
    while (!this.grow(least)) least *= 1.4;
  }

  /**
   * @param {Frame | null} parent
   * @param {Call[]} calls
   * @param {boolean} merged
   * @returns {Frame}
   */
  add(parent, calls, merged) {
    const amounts = calls[0].amounts.map((_, side) => ({
      weight: sum(calls.map((call) => call.amounts[side].weight)),
      count: sum(calls.map((call) => call.amounts[side].count)),
    }));
    const name = merged
      ? plural(calls.length, "narrow frame")
      : shortName(this.model.names[calls[0].id]);
    const depth = parent ? parent.depth + 1 : 0;
    const value = amounts[this.side].weight;
    const frame = { name, value, children: [], parent, depth, amounts, calls, merged };
    parent?.children.push(frame);
    return frame;
  }

  /**
   * Adds what weighs at least `least`, widest first. Returns false if that is too much to draw.
   * @param {number} least
   */
  grow(least) {
    /** @param {Call} call */
    const weight = (call) => call.amounts[this.side].weight;
    const frames = [this.zoomed];
    this.zoomed.children = [];
    for (const frame of frames) {
      if (frames.length > MOST_FRAMES) return false;
      if (frame.merged && frame !== this.zoomed) continue;
      const calls = callsBelow(frame, this.side);
      const limit = frame.depth - this.zoomed.depth < MOST_ROWS ? least : Infinity;
      const wide = calls.filter((call) => weight(call) >= limit);
      const narrow = calls.filter((call) => weight(call) < limit);
      for (const call of wide) frames.push(this.add(frame, [call], false));
      if (narrow.length && sum(narrow.map(weight)) >= least)
        frames.push(this.add(frame, narrow, true));
    }
    this.rows = frames[frames.length - 1].depth + 1;
    return true;
  }
}
