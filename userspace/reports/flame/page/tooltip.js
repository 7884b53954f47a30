// @ts-check
// The one tooltip. It follows the pointer, or stands by what the keyboard is on.

/** @typedef {[label: string, value: string]} Fact */

/**
 * It shows once it is placed: a page that scrolls under a still pointer brings none up.
 * @param {string} title
 * @param {string} note
 * @param {Fact[]} facts
 */
function fillTooltip(title, note, facts) {
  const rows = facts.flatMap(([label, value]) => [
    element("dt", "", label),
    element("dd", "", value),
  ]);
  const tooltip = byId("tooltip");
  tooltip.replaceChildren(
    element("b", "", title),
    element("p", "", note),
    element("dl", "", ...rows),
  );
  tooltip.hidden = true;
}

/** @param {{clientX: number, clientY: number}} point */
function placeTooltip({ clientX, clientY }) {
  const tooltip = byId("tooltip");
  if (!tooltip.hasChildNodes()) return;
  tooltip.hidden = false;
  const gap = 14;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const left = Math.min(clientX + gap, document.documentElement.clientWidth - width - gap);
  const top = clientY + gap + height < innerHeight ? clientY + gap : clientY - 2 * gap - height;
  tooltip.style.transform = `translate(${Math.max(left, 0)}px, ${Math.max(top, 0)}px)`;
}

function hideTooltip() {
  byId("tooltip").hidden = true;
  byId("tooltip").replaceChildren();
}

/**
 * What to say of a frame or a bar.
 * @param {View} view
 * @param {Amount[]} amounts
 * @param {number} whole The weight that the share is of.
 * @returns {Fact[]}
 */
function amountFacts(view, amounts, whole) {
  const { model, tallies } = view;
  const { weight, count } = amounts[0];
  const unit = rateUnit(model);
  if (model.baseline) {
    const change = new Change(view, amounts);
    return [
      ["Before", `${formatRate(change.before)} ${unit}, ${plural(amounts[1].count, "sample")}`],
      ["After", `${formatRate(change.after)} ${unit}, ${plural(count, "sample")}`],
      ["Change", `${change} ${unit}${change.verdict() === "noise" ? ", within noise" : ""}`],
    ];
  }
  /** @type {Fact[]} */
  const facts = [
    ["Share", formatShare(weight, whole)],
    ["Samples", WHOLE.format(count)],
    [capitalised(weightTitle(model)), formatWeight(model, weight)],
  ];
  if (model.rate) facts.push([`Average ${model.rate}`, formatRate(tallies[0].rate(weight))]);
  return facts;
}

/** @param {Model} model */
function weightTitle(model) {
  return model.event.title ?? model.event.name;
}
