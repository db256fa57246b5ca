// What a sweep is run for: the worst ratios at each size, and the cases whose time grows faster than their data.

import type { Engine } from '../engines.ts';
import type { Outcome } from '../measure.ts';

const WORST_SHOWN = 15;
/** Ten times the data may take twelve times the time. */
const GROWTH_ALLOWED = 1.2;

interface Entry {
  label: string;
  rows: number;
  milliseconds: number;
  /** The time of the suite's first peer over this one. */
  ratio?: number;
}

export class Summary {
  private readonly entries: Entry[] = [];

  add(name: string, rows: number, engines: readonly Engine[], outcomes: Outcome[]): void {
    const times = outcomes.map((outcome) => ('warm' in outcome ? outcome.warm : undefined));
    const peer = times[engines.findIndex(({ isPeer }) => isPeer)];
    engines.forEach((engine, index) => {
      const milliseconds = times[index];
      if (engine.isPeer || milliseconds === undefined) return;
      const label = `${name} on ${engine.name}`;
      this.entries.push({ label, rows, milliseconds, ratio: peer && peer / milliseconds });
    });
  }

  print(): void {
    const sizes = [...new Set(this.entries.map(({ rows }) => rows))].sort((a, b) => a - b);
    const at = (size: number) => this.entries.filter(({ rows }) => rows === size);
    for (const size of sizes) {
      const ratios = at(size).flatMap(({ label, ratio }) => (ratio ? [{ label, ratio }] : []));
      if (ratios.length === 0) continue;
      const slower = ratios.filter(({ ratio }) => ratio < 1).length;
      console.log(`\nAt ${size} rows, ${slower} of ${ratios.length} are slower than the peer. The worst:\n`);
      for (const { label, ratio } of ratios
        .sort((a, b) => a.ratio - b.ratio)
        .slice(0, Math.max(slower, WORST_SHOWN)))
        console.log(`${ratio.toFixed(2).padStart(8)}  ${label}`);
    }
    for (const [index, size] of sizes.slice(1).entries()) {
      const before = new Map(at(sizes[index]).map(({ label, milliseconds }) => [label, milliseconds]));
      const limit = (GROWTH_ALLOWED * size) / sizes[index];
      const steep = at(size)
        .map(({ label, milliseconds }) => ({ label, growth: milliseconds / (before.get(label) ?? Infinity) }))
        .filter(({ growth }) => growth > limit);
      console.log(
        `\nFrom ${sizes[index]} rows to ${size}, ${steep.length} take over ${limit} times as long.\n`,
      );
      for (const { label, growth } of steep.sort((a, b) => b.growth - a.growth))
        console.log(`${growth.toFixed(1).padStart(8)}  ${label}`);
    }
  }
}
