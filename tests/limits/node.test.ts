import { describe, test } from 'node:test';
import { runScenario } from './scenario.ts';
import { builds, isFull, selected, timeout } from './selection.ts';
import { suite } from './suite.ts';

for (const [build, threads] of builds('node')) {
  describe(`limits in Node, ${build}`, () => {
    for (const [group, name] of selected('node')) {
      test(name, { timeout }, async (context) => {
        for (const note of await runScenario(suite[group][name], { threads, isFull }))
          context.diagnostic(note);
      });
    }
  });
}
