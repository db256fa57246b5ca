// The sample, and the tabs beside the table.

import assert from 'node:assert/strict';
import { EXAMPLES, SAMPLE_SCRIPT } from '../../../www/src/sample.ts';
import type { Cases } from '../case.ts';

const BARS = '#chart-panel [aria-label=bar] rect';

export const VIEWS: Cases = {
  async 'it opens on an answer from the sample, before any chart code is loaded'({ user, requests }) {
    assert.match(await user.status(), /^80 rows in [\d.]+ m?s$/);
    assert.equal(await user.sql(), EXAMPLES[0].sql);
    assert.deepEqual(
      requests.filter((url) => /\/(chart|plan)\./.test(url)),
      [],
    );
  },

  async "each example gives DuckDB's answer"({ user, duckdb }) {
    await duckdb.run(SAMPLE_SCRIPT);
    for (const { name, sql } of EXAMPLES.filter(({ sql }) => sql.includes('ORDER BY'))) {
      await user.press(name);
      await user.view('Table');
      const [shown, { rows }] = [await user.rows(), await duckdb.answer(sql)];
      assert.match(await user.status(), new RegExp(`^${rows.length} rows`), name);
      assert.deepEqual(shown, rows.slice(0, Math.max(shown.length, 7)), name);
    }
  },

  async 'bars keep the order of the result, and their lengths follow its values'({ user, page }) {
    await user.run(
      "FROM (VALUES ('red', 10), ('blue', 40), (NULL, 5), ('red', 10)) t(team, points)",
      'Chart',
    );
    assert.deepEqual(await user.texts('#chart-panel [aria-label="y-axis tick label"] text'), [
      'red',
      'blue',
      'NULL',
    ]);
    const shares = async () => {
      const widths = await page.$$eval(BARS, (bars) => bars.map((bar) => Number(bar.getAttribute('width'))));
      return widths.map((width) => Math.round((40 * width) / Math.max(...widths))).sort((a, b) => a - b);
    };
    assert.deepEqual(await shares(), [5, 20, 40]);
    await user.choose('Combine', 'avg');
    assert.deepEqual(await shares(), [5, 10, 40]);
  },

  async 'each kind of chart reduces a large result, and says how'({ user, page }) {
    await user.run(
      `SELECT TIMESTAMP '2024-01-01' + to_minutes(i) AS moment, CASE WHEN i > 0 THEN i % 1000 / 7 ELSE 'inf'::DOUBLE END AS level,
         'group ' || i % 12 AS label FROM range(20000) t(i)`,
      'Chart',
    );
    const marks = (kind: string) => page.locator(`#chart-panel [aria-label=${kind}] > *`).count();
    const note = () => page.innerText('#chart-panel .note');
    assert.deepEqual([await marks('line'), await note()], [10, 'One point for each hour.']);
    await user.choose('Colour', 'None');
    await user.choose('Kind', 'Scatter');
    assert.match(await note(), /1 row where level is NULL or not finite.*19,999 points/);
    assert.ok((await marks('rect')) > 100);
    await user.choose('Kind', 'Histogram');
    await user.choose('X', 'level');
    // 0 to 142.7, in steps of 5.
    assert.equal(await marks('rect'), 29);
    await user.choose('Kind', 'Bars');
    assert.deepEqual([await marks('bar'), await note()], [40, 'The 40 largest of 1,001.']);
  },

  async 'Cancel stops a result on its way back into the engine, and the next try goes on'({ user, page }) {
    await user.view('Table');
    await user.run("SELECT 'team ' || i // 250000 AS team FROM range(500000) t(i)");
    // Cancel is pressed as the first batch leaves for the worker.
    await page.evaluate(`{
      const post = Worker.prototype.postMessage;
      window.inserts = 0;
      Worker.prototype.postMessage = function (message, ...rest) {
        if (JSON.stringify(message, (_, value) => ArrayBuffer.isView(value) ? 0 : value).includes('"insert"') && ++inserts === 1)
          document.getElementById('cancel').click();
        post.call(this, message, ...rest);
      };
      window.restore = () => (Worker.prototype.postMessage = post);
    }`);
    await user.view('Chart');
    assert.match(await page.innerText('#chart-panel .placeholder'), /^Cancelled/);
    assert.equal(await page.evaluate('inserts'), 1);
    await user.press('Try again');
    await page.waitForSelector(BARS);
    assert.ok(await page.evaluate('restore(), inserts > 1'));
    const widths = await page.$$eval(BARS, (bars) => bars.map((bar) => bar.getAttribute('width')));
    assert.deepEqual(widths, [widths[0], widths[0]]);
  },

  async 'the plan shows rows and exchanges, and the timeline shows each worker'({ user, page }) {
    await user.type(
      'SELECT i % 3, count(*) FROM range(2000000) a(i) JOIN range(10) b(j) ON i % 100 = j GROUP BY 1',
    );
    await page.keyboard.press('Control+Shift+Enter');
    await user.settled();
    const join = page.locator('.step', { hasText: 'Hash join' });
    assert.match(await join.innerText(), /inner\s+200K rows\s+[\d.]+ m?s/);
    assert.equal(await page.locator('.step', { hasText: 'Aggregate' }).count(), 1);
    assert.equal(await page.locator('.graph path').count(), (await page.locator('.step').count()) - 1);
    await join.click();
    assert.match(await page.innerText('#plan-panel .inspector'), /rows\s+200,000/);
    const threads = parseInt(await page.innerText('#threads'));
    assert.equal((await user.texts('.flow')).join().includes('broadcast'), threads > 1);

    await user.view('Timeline');
    const probe = page.locator('.timeline section', { hasText: 'Hash join' });
    assert.equal((await probe.locator('.lane').count()) > 1, threads > 1);
    assert.ok((await probe.locator('.busy').count()) > 0);
  },

  async 'the plan never runs a write again'({ user }) {
    await user.run(
      'CREATE TEMP TABLE once (n INTEGER); WITH one AS (SELECT 1) INSERT INTO once FROM one RETURNING n',
      'Plan',
    );
    assert.deepEqual(await user.texts('#plan-panel'), ['Run a query to see how it ran.']);
    await user.run('SELECT count(*) FROM once; DROP TABLE once');
    assert.deepEqual(await user.rows(), [['1']]);
  },

  async 'the storage view shows row groups and packs'({ user, page }) {
    await user.run('CREATE TABLE "Packed rows" AS SELECT i, 7 AS seven FROM range(70000) t(i)');
    await user.card('Packed rows').waitFor();
    await user.view('Storage');
    await user.choose('Table', 'Packed rows');
    assert.match(await page.innerText('#storage-panel .note'), /^70,000 rows in 2 row groups/);
    assert.equal(await page.locator('.pack').count(), 4);
    await page.press('#storage-panel .canvas', 'ArrowRight');
    assert.match(
      await page.innerText('#storage-panel .inspector'),
      /^i, row group 1.*rows\s+4,464.*greatest\s+69999/s,
    );
    await user.card('Packed rows').getByRole('button', { name: 'Drop' }).click();
    await user.card('Packed rows').waitFor({ state: 'detached' });
  },
};
