// @ts-check
// The sortable table of functions.

const FIRST_ROWS = 15;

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
    this.sorted = figures[view.model.baseline ? 2 : 0];
    this.descending = true;
    view.watch(
      ["range", "group"],
      () => (this.sums = view.tallies.map((tally) => tally.byFunction())),
    );
    view.watch(["range", "group", "search"], () => this.sort());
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
        names[id],
      );
      setPressed(made, chosen);
      made.title = names[id];
      return [made];
    };
    return [
      { title: "Function", type: "name", key: (id) => names[id].toLowerCase(), cell: name },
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
      key: (id) => Math.abs(compare(id, part).difference),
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
    const { model, found } = this.view;
    /** @param {number} id */
    const listed = (id) =>
      model.kinds[id] < KINDS.indexOf("process") &&
      (!found || found[id]) &&
      this.sums.some(({ total }) => total.counts[id]);
    const rows = [...model.names.keys()]
      .filter(listed)
      .map((id) => ({ id, key: this.sorted.key(id) }));
    const sign = this.descending ? -1 : 1;
    rows.sort((left, right) => sign * (+(left.key > right.key) - +(left.key < right.key)));
    this.ids = rows.map((row) => row.id);
    this.draw();
  }

  /** @param {Column} column */
  heading(column) {
    const sortBy = () => {
      this.descending = column === this.sorted ? !this.descending : column.type === "number";
      this.sorted = column;
      this.sort();
    };
    const cell = element("th", column.type, button("", sortBy, column.title));
    if (column === this.sorted)
      cell.setAttribute("aria-sort", this.descending ? "descending" : "ascending");
    return cell;
  }

  draw() {
    const { model, found } = this.view;
    /** @param {number} id */
    const row = (id) =>
      element("tr", "", ...this.columns.map(({ type, cell }) => element("td", type, ...cell(id))));
    refill(
      byId("table-head"),
      this.columns.map((column) => this.heading(column)),
    );
    refill(byId("table-body"), this.ids.slice(0, this.shown).map(row));
    byId("table-more").hidden = this.ids.length <= this.shown;
    byId("table-hint").textContent = [
      plural(this.ids.length, found ? "matching function" : "function"),
      model.baseline ? `in ${rateUnit(model)}; ~ is within noise` : "click one to highlight it",
    ].join(" · ");
  }
}
