// npm run chart: draws docs/speed.svg from the first table of docs/performance.md.

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../scripts/shell.ts';

const TITLE = 'Times as fast as DuckDB-Wasm, on one thread';
const [WIDTH, LABELS, MARGIN, TOP, ROW, BAR] = [760, 340, 20, 56, 26, 16];
/** Room for the figure after the longest bar. */
const FIGURE = 44;

// The picture has a ground of its own, because a page's theme need not be the one that the media query sees.
const STYLE = `
  svg { font: 13px system-ui, sans-serif; --ground: #fff; --ink: #1f2328; --bar: #2f6fd0; --rule: #57606a }
  @media (prefers-color-scheme: dark) { svg { --ground: #0d1117; --ink: #e6edf3; --bar: #4c8fe8; --rule: #b7c0ca } }
  text { fill: #1f2328; fill: var(--ink) }
  .ground { fill: #fff; fill: var(--ground) }
  .bar { fill: #2f6fd0; fill: var(--bar) }
  line { stroke: #57606a; stroke: var(--rule); stroke-dasharray: 3 3 }
`;

const escaped = (text: string) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');

/** The warm ratios, without the rows that have another peer. */
function ratios(markdown: string): { work: string; figure: string }[] {
  const table = /(^\|.*\n)+/m.exec(markdown)?.[0].trim().split('\n') ?? [];
  const [headings = [], , ...rows] = table.map((line) => line.split('|').map((cell) => cell.trim()));
  const found = rows
    .map((row) => ({ work: row[1].replaceAll('`', ''), figure: row[headings.indexOf('Warm')] }))
    .filter(({ work }) => !/native/i.test(work));
  if (found.length === 0 || !found.every(({ figure }) => Number(figure) > 0))
    throw new Error('The first table of docs/performance.md needs a number under "Warm" in each row.');
  return found;
}

const rows = ratios(readFileSync(join(root, 'docs/performance.md'), 'utf8'));
const unit = (WIDTH - LABELS - FIGURE - MARGIN) / Math.max(1, ...rows.map(({ figure }) => Number(figure)));
const x = (ratio: number) => Math.round(LABELS + ratio * unit);
const bottom = TOP + rows.length * ROW;
const height = bottom + 2 * MARGIN;

const bars = rows.map(({ work, figure }, index) => {
  const [top, end] = [TOP + index * ROW, x(Number(figure))];
  const baseline = top + BAR - 3;
  return `<text x="${LABELS - 10}" y="${baseline}" text-anchor="end">${escaped(work)}</text>
<rect class="bar" x="${LABELS}" y="${top}" width="${end - LABELS}" height="${BAR}" rx="2"/>
<text x="${Math.max(end, x(1)) + 6}" y="${baseline}" font-weight="600">${figure}×</text>`;
});

writeFileSync(
  join(root, 'docs/speed.svg'),
  `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" role="img" aria-labelledby="title figures">
<title id="title">${TITLE}</title>
<desc id="figures">${escaped(rows.map(({ work, figure }) => `${work}: ${figure}.`).join(' '))}</desc>
<style>${STYLE}</style>
<rect class="ground" width="${WIDTH}" height="${height}" rx="8"/>
<text x="${MARGIN}" y="32" font-size="16" font-weight="600">${TITLE}</text>
${bars.join('\n')}
<line x1="${x(1)}" x2="${x(1)}" y1="${TOP - 6}" y2="${bottom}"/>
<text x="${x(1)}" y="${bottom + 16}" text-anchor="middle">1× is the same speed</text>
</svg>
`,
);
