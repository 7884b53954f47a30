// @ts-check
// Keeps the view in the URL's fragment. Its numbers are indices into this one page's data.

/** @param {View} view */
function encodeChoices({ model, choices, defaults }) {
  const { group } = choices;
  const fields = new URLSearchParams();
  for (const key of /** @type {(keyof Choices)[]} */ (Object.keys(choices))) {
    const value = choices[key];
    if (String(value) !== String(defaults[key]))
      fields.set(key, Array.isArray(value) ? value.join("_") : String(value));
  }
  if (group) fields.set("group", `${model.groupings.indexOf(group.grouping)}_${group.index}`);
  return `#${fields}`;
}

/**
 * A field that does not fit this page is left at its default.
 * @param {View} view
 * @param {string} fragment
 * @returns {Choices}
 */
function decodeChoices({ model, defaults }, fragment) {
  const fields = new URLSearchParams(fragment.slice(1));
  /** @param {keyof Choices} key */
  const numbers = (key) => fields.get(key)?.match(/-?\d+/g)?.map(Number) ?? [];
  /** @type {(key: keyof Choices, limit: number) => number | undefined} */
  const index = (key, limit) => numbers(key).find((value) => value >= 0 && value < limit);
  const [since, until] = numbers("range");
  const grouping = model.groupings[numbers("group")[0]];
  const member = numbers("group")[1];
  return {
    range: since >= 0 && since < until && until <= model.steps ? [since, until] : null,
    group: grouping && member in grouping.names ? { grouping, index: member } : null,
    search: fields.get("search") ?? "",
    picked: index("picked", model.names.length) ?? null,
    inverted: fields.has("inverted"),
    zoom: numbers("zoom"),
    side: index("side", model.sides.length) ?? defaults.side,
    sorted: index("sorted", COLUMNS) ?? defaults.sorted,
    ascending: fields.has("ascending"),
    tab: index("tab", model.groupings.length) ?? defaults.tab,
  };
}

/** @param {View} view */
function bindAddress(view) {
  let wasTyping = false;
  let restoring = false;
  const restore = () => {
    restoring = true;
    view.choose(decodeChoices(view, location.hash));
    restoring = wasTyping = false;
  };
  if (location.hash) restore();
  addEventListener("popstate", restore);
  view.afterChoice = (changes) => {
    const fragment = encodeChoices(view);
    if (restoring || fragment === (location.hash || "#")) return;
    // Back undoes a whole search, and not a letter of it.
    const isTyping = "search" in changes;
    history[isTyping && wasTyping ? "replaceState" : "pushState"](null, "", fragment);
    wasTyping = isTyping;
  };
}
