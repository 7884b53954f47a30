// @ts-check
// The sortable table of functions.

const FIRST_ROWS = 15;
const COLUMNS = 6;

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {"name" | "image" | "number"} type
 * @property {(id: number) => number | string} key
 * @property {(id: number) => (Node | string)[]} cell
 */

class FunctionTable {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    /** @type {ReturnType<Tally["byFunction"]>[]} */
    this.sums = [];
    /** @type {number[]} */
    this.ids = [];
    this.shown = FIRST_ROWS;
    const figures = view.model.baseline ? this.changeColumns() : this.shareColumns();
    this.columns = [...this.nameColumns(), ...figures];
    view.watch(
      ["range", "group"],
      () => (this.sums = view.tallies.map((tally) => tally.byFunction())),
    );
    view.watch(["range", "group", "search", "sorted", "ascending"], () => this.sort());
    view.watch(["picked"], () => this.draw());
    byId("table-more").addEventListener("click", () => {
      this.shown *= 4;
      this.draw();
    });
  }

  /** @returns {Column[]} */
  nameColumns() {
    const { view } = this;
    const { names, images } = view.model;
    /** @param {number} id */
    const name = (id) => {
      const chosen = view.choices.picked === id;
      const swatch = element("i", `swatch ${view.model.kindOf(id)}`);
      const made = button(
        "pick",
        () => view.choose({ picked: chosen ? null : id }),
        swatch,
        shortName(names[id]),
      );
      setPressed(made, chosen);
      made.title = names[id];
      return [made];
    };
    return [
      {
        title: "Function",
        type: "name",
        key: (id) => shortName(names[id]).toLowerCase(),
        cell: name,
      },
      {
        title: "Image",
        type: "image",
        key: (id) => images[id].toLowerCase(),
        cell: (id) => [images[id]],
      },
    ];
  }

  /** @returns {Column[]} */
  shareColumns() {
    const { view } = this;
    /** @type {(title: string, part: "own" | "total") => Column} */
    const share = (title, part) => {
      /** @param {number} id */
      const key = (id) => this.sums[0][part].weights[id] / view.tallies[0].all.weight;
      /** @param {number} id */
      const meter = (id) => element("span", "meter", strip("", key(id)));
      return { title, type: "number", key, cell: (id) => [meter(id), formatShare(key(id))] };
    };
    /** @type {(title: string, part: "own" | "total") => Column} */
    const count = (title, part) => {
      /** @param {number} id */
      const key = (id) => this.sums[0][part].counts[id];
      return { title, type: "number", key, cell: (id) => [WHOLE.format(key(id))] };
    };
    return [
      share("Self", "own"),
      share("Total", "total"),
      count("Self samples", "own"),
      count("Total samples", "total"),
    ];
  }

  /** @returns {Column[]} */
  changeColumns() {
    const { view } = this;
    /** @type {(id: number, part: "own" | "total") => Change} */
    const compare = (id, part) =>
      new Change(
        view,
        this.sums.map((sums) => sums[part].at(id)),
      );
    /** @type {(title: string, side: "before" | "after") => Column} */
    const rate = (title, side) => {
      /** @param {number} id */
      const key = (id) => compare(id, "own")[side];
      return { title, type: "number", key, cell: (id) => [formatRate(key(id))] };
    };
    /** @type {(title: string, part: "own" | "total") => Column} */
    const change = (title, part) => ({
      title,
      type: "number",
      // First the largest changes, then the largest drops.
      key: (id) => {
        const { difference } = compare(id, part);
        return view.choices.ascending ? difference : Math.abs(difference);
      },
      cell: (id) => [compare(id, part).label()],
    });
    return [
      rate("Self before", "before"),
      rate("Self after", "after"),
      change("Self change", "own"),
      change("Total change", "total"),
    ];
  }

  sort() {
    const { model, found, choices } = this.view;
    /** @param {number} id */
    const listed = (id) =>
      model.kinds[id] < KINDS.indexOf("process") &&
      (!found || found.functions[id]) &&
      this.sums.some(({ total }) => total.counts[id]);
    const rows = [...model.names.keys()]
      .filter(listed)
      .map((id) => ({ id, key: this.columns[choices.sorted].key(id) }));
    const sign = choices.ascending ? 1 : -1;
    rows.sort((left, right) => sign * (+(left.key > right.key) - +(left.key < right.key)));
    this.ids = rows.map((row) => row.id);
    this.draw();
  }

  /** @param {number} sorted */
  heading(sorted) {
    const { type, title } = this.columns[sorted];
    const { choices } = this.view;
    const isSorted = sorted === choices.sorted;
    const ascending = isSorted ? !choices.ascending : type !== "number";
    const sortBy = () => this.view.choose({ sorted, ascending });
    const cell = element("th", type, button("", sortBy, title));
    if (isSorted) cell.setAttribute("aria-sort", choices.ascending ? "ascending" : "descending");
    return cell;
  }

  draw() {
    const { model, found } = this.view;
    /** @param {number} id */
    const row = (id) =>
      element("tr", "", ...this.columns.map(({ type, cell }) => element("td", type, ...cell(id))));
    refill(
      byId("table-head"),
      this.columns.map((_, index) => this.heading(index)),
    );
    refill(byId("table-body"), this.ids.slice(0, this.shown).map(row));
    byId("table-more").hidden = this.ids.length <= this.shown;
    byId("table-hint").textContent = [
      plural(this.ids.length, found ? "matching function" : "function"),
      model.baseline ? `in ${rateUnit(model)}; ~ is within noise` : "click one to highlight it",
    ].join(" · ");
  }
}
