// @ts-check
// Numbers and times as people read them.

const WHOLE = new Intl.NumberFormat("en-US");
const ROUNDED = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const COMPACT = new Intl.NumberFormat("en-US", {
  maximumSignificantDigits: 3,
  notation: "compact",
});

/**
 * @param {number} count
 * @param {string} noun
 */
function plural(count, noun) {
  return `${WHOLE.format(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
function formatShare(part, whole = 1) {
  const percent = whole ? (100 * part) / whole : 0;
  return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

/** @param {number} milliseconds */
function formatDuration(milliseconds) {
  const seconds = milliseconds / 1000;
  if (seconds < 1) return `${ROUNDED.format(milliseconds)} ms`;
  if (seconds < 120) return `${ROUNDED.format(seconds)} s`;
  if (seconds < 7200) return `${ROUNDED.format(seconds / 60)} min`;
  return `${ROUNDED.format(seconds / 3600)} h`;
}

/** @param {number} bytes */
function formatBytes(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${ROUNDED.format(bytes / 1024 ** power)} ${units[power]}`;
}

/**
 * @param {Model} model
 * @param {number} weight
 */
function formatWeight(model, weight) {
  if (model.event.bytes) return formatBytes(weight);
  return model.event.time ? formatDuration(weight / 1e6) : COMPACT.format(weight);
}

/** @param {string} text */
function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * A JVM's method, without its package and its types.
 * @param {string} name
 */
function shortName(name) {
  return name.replace(/^\S+ (?:[^.\s(]+\.)*([^.\s(]+\.[^.\s(]+)\([^()]*\)$/, "$1");
}

/** @param {number} rate */
function formatRate(rate) {
  return rate.toFixed(rate < 10 ? 3 : 1);
}

/** @param {Model} model */
function rateUnit(model) {
  return model.rate ?? "%";
}

/** @param {Edge} edge */
function splitTime([time, zoneOffset, zone]) {
  const [day, clock] = new Date(time + zoneOffset).toISOString().split("T");
  return { day, clock: clock.slice(0, 8), tenths: clock.slice(0, 10), zone };
}

/**
 * @param {Edge} since
 * @param {Edge} until
 */
function formatSpan(since, until) {
  const [from, to] = [splitTime(since), splitTime(until)];
  const part = until[0] - since[0] < 10000 ? "tenths" : "clock";
  const start = `${from.day} ${from[part]}${from.zone === to.zone ? "" : ` ${from.zone}`}`;
  return `${start} – ${from.day === to.day ? "" : `${to.day} `}${to[part]} ${to.zone}`;
}
