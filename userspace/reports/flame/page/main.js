// @ts-check
// Starts the page.

/**
 * @param {"empty" | "failed"} state
 * @param {string} title
 * @param {string} text
 */
function showNotice(state, title, text) {
  byId("notice-title").textContent = title;
  byId("notice-text").textContent = text;
  document.body.dataset.state = state;
}

/** @param {Model} model */
function start(model) {
  if (!model.result.rows && !model.baseline?.rows) {
    const descriptions = [model.baseline?.description, model.result.description];
    return showNotice("empty", "No samples", descriptions.filter(Boolean).join("\n"));
  }
  document.body.dataset.state = "ready";
  document.body.classList.toggle("comparison", model.baseline !== null);
  const view = new View(model);
  drawHeading(model);
  drawFacts(view);
  drawLegend(model);
  view.watch(["range", "group", "search", "picked", "side"], () => drawSelection(view));
  bindSwitches(view);
  bindSearch(view);
  // Imported stacks may all bear one time.
  byId("timeline-card").hidden = model.steps < 2;
  if (model.steps >= 2) {
    bindRangeDrag(new Timeline(view));
    bindRangeKeys(view);
  }
  new FunctionTable(view);
  new Bars(view);
  bindGraphKeys(new Graph(view));
  bindAddress(view);
  addEventListener("pointermove", placeTooltip);
}

bindTheme();
inflate(byId("data").textContent ?? "")
  .then((bytes) => start(new Model(bytes)))
  .catch((error) => {
    const causes = "The file may be damaged, or the browser older than 2023.";
    showNotice("failed", "This profile cannot be shown", `${causes}\n${error}`);
  });
