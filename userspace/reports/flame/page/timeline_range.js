// @ts-check
// Choosing a range on the timeline, by pointer or keyboard.

/**
 * @param {StepRange | null} range
 * @param {number} steps
 */
function markRange(range, steps) {
  const mark = byId("timeline-range");
  mark.hidden = !range;
  if (!range) return;
  mark.style.left = `${(100 * range[0]) / steps}%`;
  mark.style.width = `${(100 * (range[1] - range[0])) / steps}%`;
}

/** @param {Timeline} timeline */
function bindRangeDrag(timeline) {
  const { view } = timeline;
  const { steps } = view.model;
  const area = byId("timeline");
  /** @type {PointerEvent | null} */
  let press = null;
  /** @param {PointerEvent} event */
  const stepAt = (event) => {
    const { left, width } = area.getBoundingClientRect();
    return Math.min(Math.max(Math.floor(((event.clientX - left) / width) * steps), 0), steps - 1);
  };
  /** @type {(event: PointerEvent) => StepRange} */
  const rangeTo = (event) => {
    const ends = [stepAt(press ?? event), stepAt(event)];
    return [Math.min(...ends), Math.max(...ends) + 1];
  };

  area.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    press = event;
    area.setPointerCapture(event.pointerId);
  });
  area.addEventListener("pointermove", (event) => {
    if (press) markRange(rangeTo(event), steps);
    timeline.describe(rangeTo(event));
  });
  area.addEventListener("pointerup", (event) => {
    if (press)
      view.choose({ range: Math.abs(event.clientX - press.clientX) < 3 ? null : rangeTo(event) });
  });
  area.addEventListener("lostpointercapture", () => {
    press = null;
    markRange(view.choices.range, steps);
  });
  area.addEventListener("pointerleave", hideTooltip);
  view.watch(["range"], () => markRange(view.choices.range, steps));
}

/** @param {View} view */
function bindRangeKeys(view) {
  const { steps } = view.model;
  const stride = Math.ceil(steps / 40);
  byId("timeline").addEventListener("keydown", (event) => {
    if (event.key === "Escape") view.choose({ range: null });
    const move = { ArrowLeft: -stride, ArrowRight: stride }[event.key];
    if (!move || event.altKey) return;
    event.preventDefault();
    const { range } = view.choices;
    if (!range) return view.choose({ range: move > 0 ? [0, stride] : [steps - stride, steps] });
    const [since, until] = range;
    const toEnd = Math.min(move, steps - until);
    const shift = Math.max(toEnd, event.shiftKey ? since + 1 - until : -since);
    view.choose({ range: [event.shiftKey ? since : since + shift, until + shift] });
  });
}
