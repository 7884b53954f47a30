// What the page uses of its library, and of browsers newer than TypeScript 4.8.

interface FlameChart {
  (selection: { datum(change: (data: any) => any): void; each(visit: Function): void }): void;
  width(pixels: number): this;
  height(pixels: number): this;
  cellHeight(pixels: number): this;
  inverted(rootOnTop: boolean): this;
  transitionDuration(milliseconds: number): this;
  setColorMapper(colour: () => string): this;
  tooltip(tooltip: { (): void; show(node: { data: Frame }): void; hide(): void }): this;
}

declare function flamegraph(): FlameChart;

declare class DecompressionStream extends TransformStream<Uint8Array, Uint8Array> {
  constructor(format: "deflate");
}
