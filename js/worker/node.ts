// A worker's entry in Node.

import { type MessagePort, parentPort } from 'node:worker_threads';
import { openLockedFile } from '../io/locked-file.ts';
import { TemporaryFolder } from '../io/temporary-folder.ts';
import { nodeFileSystem, readLocalFile } from '../io/paths.ts';
import { lingeringPort } from './linger.ts';
import { serve } from './serve.ts';

Object.assign(globalThis, { readLocalFile });

serve({
  ...lingeringPort(parentPort as MessagePort),
  // A MessageChannel would starve the parent's messages here.
  defer: setImmediate,
  openDatabaseFile: openLockedFile,
  temporary: new TemporaryFolder(),
  fileSystem: nodeFileSystem,
});
