// @ts-check
// Sums over the samples that are selected. Each is one pass over rows or nodes.

/**
 * @typedef {[since: number, until: number]} StepRange The end is excluded.
 * @typedef {{grouping: Grouping, index: number}} Group
 * @typedef {{weight: number, count: number}} Amount
 */

/** Running sums along the nodes, so that any subtree's total is one subtraction. */
class Tally {
  /**
   * @param {Model} model
   * @param {Side} side
   */
  constructor(model, side) {
    this.model = model;
    this.side = side;
    // These are reused: on a large page, fresh memory costs more than the counting.
    this.weights = new Float64Array(model.nodes + 1);
    this.counts = new Float64Array(model.nodes + 1);
    /** @type {Amount} */
    this.all = { weight: 0, count: 0 };
    /** The weight of one core, or of one percent. */
    this.unit = 0;
  }

  /**
   * @param {StepRange | null} range
   * @param {Group | null} group
   */
  select(range, group) {
    const { model, side } = this;
    const [since, until] = range ?? [0, side.recorded.length];
    const weights = this.weights.fill(0);
    const counts = this.counts.fill(0);
    const { node, step, thread, weight, count } = side;
    let inRange = 0;
    for (let row = 0; row < side.rows; row++) {
      if (step[row] < since || step[row] >= until) continue;
      inRange += weight[row];
      if (group && group.grouping.of[thread[row]] !== group.index) continue;
      weights[node[row] + 1] += weight[row];
      counts[node[row] + 1] += count[row];
    }
    accumulate(weights);
    accumulate(counts);
    this.all = this.between(0, model.nodes);
    this.unit = model.rate
      ? model.event.rateWeight * sum(side.recorded.slice(since, until))
      : inRange / 100;
  }

  /**
   * As a rate or in percent, so that windows of different lengths compare.
   * @param {number} weight
   */
  rate(weight) {
    return this.unit ? weight / this.unit : 0;
  }

  /**
   * @param {number} first
   * @param {number} end
   * @returns {Amount}
   */
  between(first, end) {
    return {
      weight: this.weights[end] - this.weights[first],
      count: this.counts[end] - this.counts[first],
    };
  }

  /** Each function's own and total amounts. A recursive function counts once for a stack. */
  byFunction() {
    const { weights, counts, model } = this;
    const own = new Amounts(model.names.length);
    const total = new Amounts(model.names.length);
    const countedUntil = new Int32Array(model.names.length);
    for (let node = 0; node < model.nodes;) {
      const id = model.function[node];
      const end = model.end[node];
      if (counts[end] === counts[node]) {
        node = end;
        continue;
      }
      own.add(id, weights[node + 1] - weights[node], counts[node + 1] - counts[node]);
      if (node >= countedUntil[id]) {
        countedUntil[id] = end;
        total.add(id, weights[end] - weights[node], counts[end] - counts[node]);
      }
      node++;
    }
    return { own, total };
  }

  /** @param {Uint8Array} marked Which nodes to add up. */
  weightOf(marked) {
    let weight = 0;
    for (let node = 0; node < marked.length; node++)
      if (marked[node]) weight += this.weights[node + 1] - this.weights[node];
    return weight;
  }
}

/** @param {Float64Array} values */
function accumulate(values) {
  for (let at = 1; at < values.length; at++) values[at] += values[at - 1];
}

/** An Amount for each index. */
class Amounts {
  /** @param {number} length */
  constructor(length) {
    this.weights = new Float64Array(length);
    this.counts = new Float64Array(length);
  }

  /**
   * @param {number} index
   * @param {number} weight
   * @param {number} count
   */
  add(index, weight, count) {
    this.weights[index] += weight;
    this.counts[index] += count;
  }

  /**
   * @param {number} index
   * @returns {Amount}
   */
  at(index) {
    return { weight: this.weights[index], count: this.counts[index] };
  }
}

/** The kinds of leaf frame, after what a search matched. A bar is stacked in this order. */
const LAYERS = ["match", ...KINDS];

/**
 * Sorts a side's rows into buckets, and each bucket's weight into LAYERS.
 * @param {Model} model
 * @param {Side} side
 * @param {number} length
 * @param {(row: number) => number} bucketOf Negative to leave the row out.
 * @param {Match | null} match
 */
function stackRows(model, side, length, bucketOf, match) {
  const totals = new Amounts(length);
  const layers = LAYERS.map(() => new Float64Array(length));
  for (let row = 0; row < side.rows; row++) {
    const bucket = bucketOf(row);
    if (bucket < 0) continue;
    const node = side.node[row];
    const layer = match?.stacks[node] ? 0 : 1 + model.kinds[model.function[node]];
    layers[layer][bucket] += side.weight[row];
    totals.add(bucket, side.weight[row], side.count[row]);
  }
  return { totals, layers };
}

/** @param {number[]} numbers */
function sum(numbers) {
  return numbers.reduce((total, number) => total + number, 0);
}
