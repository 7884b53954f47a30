// @ts-check
// Bars that compare ranks, hosts or processes. Clicking one narrows the page to it.

const FIRST_BARS = 16;

class Bars {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.shown = FIRST_BARS;
    // The first name is that of threads in no group. One group alone compares nothing.
    const { groupings } = view.model;
    const telling = groupings.filter(({ names }) => names.length > 2);
    this.groupings = telling.length
      ? telling
      : groupings.filter(({ title }) => title === "Command");
    view.watch(["range", "group", "search", "picked", "tab"], () => this.draw());
    byId("bars-more").addEventListener("click", () => {
      this.shown *= 4;
      this.draw();
    });
  }

  get grouping() {
    return this.groupings[this.view.choices.tab] ?? this.groupings[0];
  }

  /**
   * The chosen group is not a filter here, so that it can still be compared with the others.
   * @param {Side} side
   * @param {StepRange | null} range
   */
  stack(side, range) {
    const { names, of } = this.grouping;
    const [since, until] = range ?? [0, Infinity];
    const { step, thread } = side;
    /** @param {number} row */
    const groupOf = (row) => (step[row] >= since && step[row] < until ? of[thread[row]] : -1);
    return stackRows(this.view.model, side, names.length, groupOf, this.view.match);
  }

  /** @param {Grouping} grouping */
  tab(grouping) {
    const choose = () => this.view.choose({ tab: this.groupings.indexOf(grouping) });
    const made = button("", choose, grouping.title);
    setPressed(made, grouping === this.grouping);
    return made;
  }

  draw() {
    const { model, choices, tallies, match } = this.view;
    const { names, title } = this.grouping;
    const sides = [this.stack(model.result, choices.range)];
    if (model.baseline) sides.push(this.stack(model.baseline, null));
    const lengths = names.map((_, index) =>
      Math.max(...sides.map(({ totals }, side) => tallies[side].rate(totals.weights[index]))),
    );
    const groups = [...names.keys()].filter((index) => lengths[index]);
    groups.sort((left, right) => lengths[right] - lengths[left]);
    const [longest, whole] = [lengths[groups[0]], sum([...sides[0].totals.weights])];
    const listed = groups.slice(0, this.shown);
    if (title === "Rank")
      listed.sort((left, right) =>
        names[left].localeCompare(names[right], "en", { numeric: true }),
      );

    const bars = listed.map((index) => {
      const amounts = sides.map(({ totals }) => totals.at(index));
      const layers = sides[0].layers.map((layer) => layer[index]);
      const track = element(
        "span",
        "track",
        ...layers.map((weight, at) => strip(LAYERS[at], tallies[0].rate(weight) / longest)),
      );
      if (model.baseline)
        track.append(strip("before", tallies[1].rate(amounts[1].weight) / longest));
      const bar = this.bar(index, track, this.figure(amounts, layers[0]));
      bar.addEventListener("mouseenter", () =>
        fillTooltip(names[index], title, amountFacts(this.view, amounts, whole)),
      );
      return bar;
    });
    hideTooltip();
    refill(
      byId("groupings"),
      this.groupings.map((grouping) => this.tab(grouping)),
    );
    refill(byId("bars"), bars);
    byId("bars").classList.toggle("searching", match !== null);
    byId("bars-more").hidden = groups.length <= this.shown;
  }

  /**
   * @param {Amount[]} amounts
   * @param {number} matched
   */
  figure(amounts, matched) {
    const { model, match } = this.view;
    const { weight } = amounts[0];
    if (match) return `${formatWeight(model, matched)} of ${formatWeight(model, weight)}`;
    if (model.baseline) return new Change(this.view, amounts).label();
    return formatWeight(model, weight);
  }

  /**
   * @param {number} index
   * @param {HTMLElement} track
   * @param {HTMLElement | string} figure
   */
  bar(index, track, figure) {
    const { view, grouping } = this;
    const { group } = view.choices;
    const chosen = group?.grouping === grouping && group.index === index;
    const choose = () => view.choose({ group: chosen ? null : { grouping, index } });
    const name = element("span", "name", grouping.names[index]);
    const made = button("bar", choose, name, track, element("span", "number", figure));
    setPressed(made, chosen);
    made.addEventListener("mouseleave", hideTooltip);
    return made;
  }
}
