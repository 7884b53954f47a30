// @ts-check
// The difference between a baseline and the result. It is worked out here and not by the CLI,
// because it depends on the selection. The test for noise is the one that query/noise.h describes.

const FALSE_ALARMS = 0.01;

class Change {
  /**
   * @param {View} view
   * @param {Amount[]} amounts The result's, then the baseline's.
   */
  constructor(view, amounts) {
    this.view = view;
    this.amounts = amounts;
    this.after = view.tallies[0].rate(amounts[0].weight);
    this.before = view.tallies[1].rate(amounts[1].weight);
    this.difference = this.after - this.before;
  }

  /** @returns {"more" | "less" | "noise"} */
  verdict() {
    const { tallies, model } = this.view;
    const [after, before] = tallies.map(({ unit, all }, side) => {
      if (model.event.waits) {
        const { period } = model.sides[side];
        return { count: Math.round(this.amounts[side].weight / period), exposure: unit / period };
      }
      const known = this.amounts[side].count ? this.amounts[side] : all;
      const period = known.count ? known.weight / known.count : model.sides[side].period;
      return { count: this.amounts[side].count, exposure: unit / period };
    });
    const odds = before.exposure / (before.exposure + after.exposure);
    if (!(odds > 0 && odds < 1)) return "noise";
    const trials = before.count + after.count;
    const rose = before.count < trials * odds;
    const tail = lowerTail(rose ? before.count : after.count, trials, rose ? odds : 1 - odds);
    if (2 * tail * model.names.length >= FALSE_ALARMS) return "noise";
    return rose ? "more" : "less";
  }

  toString() {
    const size = formatRate(Math.abs(this.difference));
    return `${this.verdict() === "noise" ? "~ " : ""}${this.difference < 0 ? "−" : "+"}${size}`;
  }

  label() {
    return element("span", `change ${this.verdict()}`, this.toString());
  }
}

/**
 * By Stirling's series, which is good to three digits from 1 on.
 * @param {number} n
 */
function logFactorial(n) {
  return n ? n * Math.log(n) - n + Math.log(2 * Math.PI * n) / 2 + 1 / (12 * n) : 0;
}

/**
 * The chance of at most `few` successes, where that is fewer than expected.
 * @param {number} few
 * @param {number} trials
 * @param {number} odds
 */
function lowerTail(few, trials, odds) {
  const ways = logFactorial(trials) - logFactorial(few) - logFactorial(trials - few);
  let term = Math.exp(ways + few * Math.log(odds) + (trials - few) * Math.log1p(-odds));
  let tail = 0;
  for (let left = few; term > tail * 1e-6; left--) {
    tail += term;
    term *= (left * (1 - odds)) / ((trials - left + 1) * odds);
  }
  return tail;
}
