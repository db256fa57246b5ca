// The Table tab: an answer in a grid, which its headings sort.

import { attempt, type Watch, watched } from '../activity.ts';
import { element } from '../dom.ts';
import { valueText } from '../format.ts';
import { type Answer, type Order, orderClause } from './answer.ts';
import { Grid } from './grid.ts';
import { fill, Rows } from './rows.ts';

export class TableView {
  readonly root: HTMLElement;
  private readonly grid?: Grid;
  private sorting?: AbortController;

  constructor(private readonly answer: Answer) {
    const { rows } = answer;
    // EXPLAIN gives one value of many lines, which a grid would flatten.
    if (rows.count === 1 && rows.fields.at(-1)?.name === 'explain_value') {
      this.root = element('pre', 'report', valueText(rows.row(0).at(-1) ?? null, 'VARCHAR'));
      this.root.tabIndex = 0;
      return;
    }
    this.grid = new Grid(rows, (column) => this.cycleOrder(column));
    this.root = this.grid.root;
  }

  grew(): void {
    this.grid?.settle();
  }

  dispose(): void {
    this.sorting?.abort();
    this.grid?.dispose();
  }

  /** Ascending, descending, and then as the query gave them. */
  private cycleOrder(column: number): void {
    const { answer } = this;
    this.sorting?.abort();
    const { signal } = (this.sorting = new AbortController());
    const isDescending = answer.order?.column === column;
    if (isDescending && answer.order?.isDescending) this.show(answer.rows, undefined);
    else
      attempt(
        'sort',
        watched((watch) => this.sort({ column, isDescending }, watch), signal),
      );
  }

  private async sort(order: Order, watch: Watch): Promise<void> {
    const rows = new Rows(this.answer.rows.fields);
    await this.answer.use(watch.signal, ({ connection, from }) => {
      const batches = connection.stream(`FROM ${from} ${orderClause(order)}`, [], { ...watch, exact: true });
      return fill(rows, batches, () => {});
    });
    // Only now, so that a cancelled sort does not seem to have lost rows.
    this.show(rows, order);
  }

  private show(rows: Rows, order: Order | undefined): void {
    this.answer.order = order;
    this.grid?.show(rows, order);
  }
}
