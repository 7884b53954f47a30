// @ts-check
// What the reader has chosen, and what follows from it. The panels draw from this alone.

/**
 * @typedef {object} Choices
 * @property {StepRange | null} range
 * @property {Group | null} group
 * @property {string} search
 * @property {number | null} picked A function chosen in the table. It stands in for the search.
 * @property {boolean} inverted
 * @property {number[]} zoom
 * @property {number} side The tally that sets the graph's widths.
 */

class View {
  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    /** @type {Choices} */
    this.choices = {
      range: null,
      group: null,
      search: "",
      picked: null,
      inverted: false,
      zoom: [],
      side: model.result.rows ? 0 : 1,
    };
    /** @type {{keys: (keyof Choices)[], draw: () => void}[]} */
    this.watchers = [];
    /** The result's, then the baseline's if there is one. */
    this.tallies = model.sides.map((side) => new Tally(model, side));
    /** @type {Uint8Array | null} The functions that the search found. */
    this.found = null;
    /** @type {Match | null} */
    this.match = null;
    this.watch(["range", "group"], () => this.count());
    this.watch(["search"], () => {
      this.found = this.choices.search ? findFunctions(model, this.choices.search) : null;
    });
    this.watch(["search", "picked"], () => this.highlight());
  }

  /**
   * Calls `draw` now, and whenever one of the choices changes, after those who asked earlier.
   * @param {(keyof Choices)[]} keys
   * @param {() => void} draw
   */
  watch(keys, draw) {
    this.watchers.push({ keys, draw });
    draw();
  }

  /** @param {Partial<Choices>} changes */
  choose(changes) {
    const old = this.choices;
    this.choices = { ...old, ...changes };
    for (const { keys, draw } of this.watchers)
      if (keys.some((key) => old[key] !== this.choices[key])) draw();
  }

  count() {
    const { choices } = this;
    this.tallies.forEach((tally, side) => tally.select(side ? null : choices.range, choices.group));
  }

  highlight() {
    const { model, choices } = this;
    const functions =
      choices.picked === null ? this.found : model.kinds.map((_, id) => +(id === choices.picked));
    this.match = functions && matchStacks(model, functions);
  }
}
