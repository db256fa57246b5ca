// The Chart tab: the choice of a chart, and its place on the page.

import type { Field } from 'dunlin';
import { element, picker, placeholder } from '../dom.ts';
import type { View } from '../result/output.ts';
import { isNumber } from '../sql/axis.ts';
import {
  AGGREGATES,
  type ChartChoice,
  chartData,
  type ChartKind,
  isContinuous,
  suggestChart,
} from './chart-data.ts';

const LEAST_HEIGHT = 220;

/** A choice lasts for as long as the columns stay the same, so that a query can be refined under its chart. */
let last: { columns: string; choice: ChartChoice } | undefined;

function usableColumns(fields: readonly Field[], kind: ChartKind) {
  const where = (test: (field: Field) => boolean) => [...fields.keys()].filter((at) => test(fields[at]));
  return {
    x: where((field) => kind === 'bar' || isContinuous(field)),
    y: where((field) => (kind === 'scatter' ? isContinuous(field) : isNumber(field.type))),
  };
}

/** Keeps the chosen columns where they suit the kind of chart. */
function fitted(choice: ChartChoice, fields: readonly Field[]): ChartChoice {
  const usable = usableColumns(fields, choice.kind);
  const x = usable.x.includes(choice.x) ? choice.x : usable.x[0];
  const y = usable.y.find((column) => column === choice.y);
  return {
    ...choice,
    x,
    y: choice.kind === 'scatter' ? (y ?? usable.y.find((other) => other !== x) ?? x) : y,
  };
}

function controls(
  fields: readonly Field[],
  choice: ChartChoice,
  change: (changes: Partial<ChartChoice>) => void,
) {
  const { kind } = choice;
  const usable = usableColumns(fields, kind);
  const column = (label: string, key: 'x' | 'y' | 'series', columns: number[], none?: string) => {
    const choices = columns.map((at) => [String(at), fields[at].name] as const);
    if (none) choices.unshift(['', none]);
    return picker(label, choices, String(choice[key] ?? ''), (value) =>
      change({ [key]: value ? Number(value) : undefined }),
    );
  };
  const kinds = Object.entries({ bar: 'Bars', line: 'Line', scatter: 'Scatter', histogram: 'Histogram' });
  const made = [
    picker('Kind', fields.some(isContinuous) ? kinds : kinds.slice(0, 1), kind, (value) =>
      change({ kind: value as ChartKind }),
    ),
    column(kind === 'bar' ? 'By' : 'X', 'x', usable.x),
  ];
  if (kind === 'scatter') made.push(column('Y', 'y', usable.y));
  else if (kind !== 'histogram') {
    made.push(column('Value', 'y', usable.y, 'Number of rows'));
    const aggregates = AGGREGATES.map((name) => [name, name] as const);
    const combine = (value: string) => change({ aggregate: value as ChartChoice['aggregate'] });
    if (choice.y !== undefined) made.push(picker('Combine', aggregates, choice.aggregate, combine));
  }
  return [...made, column('Colour', 'series', [...fields.keys()], 'None')];
}

/** Draws again whenever its size changes. */
function fitting(note: string, plot: (size: { width: number; height: number }) => Element): HTMLElement {
  const figure = element('div', '');
  const content = element('div', '', element('p', 'note', note), figure);
  const place = element('div', 'drawing', content);
  new ResizeObserver(([{ contentRect }]) => {
    const { width, height } = contentRect;
    if (width === 0) return;
    figure.replaceChildren(plot({ width, height }));
    // Only now is the height of the legend known.
    const excess = content.offsetHeight - height;
    if (excess > 0)
      figure.replaceChildren(plot({ width, height: Math.max(height - excess - 1, LEAST_HEIGHT) }));
  }).observe(place);
  return place;
}

export const chartView: View = (panel, { answer, draw }) => {
  if (!answer?.rows.count)
    return panel.replaceChildren(placeholder('Run a query that gives rows, to chart them.'));
  const { fields } = answer.rows;
  const columns = JSON.stringify(fields);
  if (last?.columns !== columns) last = { columns, choice: suggestChart(fields) };
  const state = last;
  const bar = element('div', 'controls');
  const canvas = element('div', 'chart');
  panel.replaceChildren(bar, canvas);

  const update = (changes: Partial<ChartChoice>) => {
    const choice = (state.choice = fitted({ ...state.choice, ...changes }, fields));
    const focused = [...bar.children].findIndex((control) => control.contains(document.activeElement));
    bar.replaceChildren(...controls(fields, choice, update));
    bar.children[focused]?.querySelector('select')?.focus();
    draw(canvas, async (watch) => {
      const [{ plot }, data] = await Promise.all([
        import(/* webpackChunkName: "chart" */ './chart-plot.ts'),
        answer.use(watch.signal, (source) => chartData(source, fields, choice, watch)),
      ]);
      if (data.marks.length === 0) return placeholder('These columns have no values to draw.');
      return fitting(data.notes.join(' '), (size) => plot(data, choice, fields, size));
    });
  };
  update({});
};
