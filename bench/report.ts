// Prints a suite's times as a Markdown table, a row as soon as it is known.

import { BASELINE, type Engine } from './engines.ts';
import type { Outcome, Timing } from './measure.ts';

const NAME_WIDTH = 15;
const MIN_WIDTH = 15;

const isTiming = (outcome: Outcome): outcome is Timing => 'warm' in outcome;
const milliseconds = (value: number) => value.toFixed(value < 10 ? 2 : value < 100 ? 1 : 0);

function geometricMean(values: number[]): number {
  return Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);
}

export class Report {
  /** Each is the slower engine's index and then the faster one's, if all goes well. */
  private readonly ratios: [number, number][];
  private readonly headings: string[];
  private readonly complete: Timing[][] = [];
  private readonly faults: string[] = [];
  private cases = 0;

  constructor(private readonly engines: readonly Pick<Engine, 'name' | 'isPeer'>[]) {
    const baseline = engines.findIndex(({ name }) => name === BASELINE);
    this.ratios = engines.flatMap(({ name, isPeer }, index): [number, number][] => {
      // A peer with threads is set against our build with as many.
      const threads = /-\d+$/.exec(name)?.[0] ?? '';
      const match = isPeer ? engines.findIndex((other) => other.name === BASELINE + threads) : -1;
      if (match >= 0) return [[index, match]];
      if (baseline < 0 || index === baseline) return [];
      return [isPeer ? [index, baseline] : [baseline, index]];
    });
    this.headings = [
      ...engines.map(({ name }) => name),
      ...this.ratios.map((pair) => pair.map((index) => engines[index].name).join(' / ')),
    ];
    this.line('', this.headings);
    const rules = this.headings.map((heading) => ':'.padStart(Math.max(MIN_WIDTH, heading.length), '-'));
    this.line('-'.repeat(NAME_WIDTH), rules);
  }

  add(name: string, outcomes: Outcome[]): void {
    this.cases++;
    if (outcomes.every(isTiming)) this.complete.push(outcomes);
    outcomes.forEach((outcome, index) => {
      if (!isTiming(outcome)) this.faults.push(`${name} on ${this.engines[index].name}: ${outcome.fault}`);
    });
    this.row(name, outcomes);
  }

  /** Prints the geometric means and the faults, and tells whether there were none. */
  finish(): boolean {
    if (this.complete.length > 1) {
      const mean = (index: number, run: keyof Timing) =>
        geometricMean(this.complete.map((row) => row[index][run]));
      const means = this.engines.map((_, index) => ({
        first: mean(index, 'first'),
        warm: mean(index, 'warm'),
      }));
      const count = this.complete.length;
      this.row(count === this.cases ? 'geometric mean' : `mean of ${count}`, means);
    }
    for (const fault of this.faults) console.log(`\n${fault}`);
    return this.faults.length === 0;
  }

  private row(name: string, outcomes: Outcome[]): void {
    const times = outcomes.map((outcome) =>
      isTiming(outcome) ? `${milliseconds(outcome.warm)} (${milliseconds(outcome.first)})` : 'failed',
    );
    const ratios = this.ratios.map((pair) => {
      const [above, below] = pair.map((index) => outcomes[index]);
      if (!isTiming(above) || !isTiming(below)) return '';
      return `${(above.warm / below.warm).toFixed(2)} (${(above.first / below.first).toFixed(2)})`;
    });
    this.line(name, [...times, ...ratios]);
  }

  private line(name: string, cells: string[]): void {
    const padded = cells.map((cell, index) =>
      cell.padStart(Math.max(MIN_WIDTH, this.headings[index].length)),
    );
    console.log(`| ${[name.padEnd(NAME_WIDTH), ...padded].join(' | ')} |`);
  }
}
