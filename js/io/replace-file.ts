// Writes a file in Node so that it appears whole or not at all: under another name beside it, then renamed.

import { accessSync, constants, rmSync, statSync } from 'node:fs';
import { type FileHandle, open, rename } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { DunlinError } from '../errors.ts';
import type { Target } from './exports.ts';

const PERMISSION_BITS = 0o777;
const drafts = new Set<string>();

function removeDrafts(): void {
  for (const draft of drafts) rmSync(draft, { force: true });
}

/** `path` has no links in it. */
export function replaceFile(path: string): Target {
  const old = statSync(path, { throwIfNoEntry: false });
  if (old && !old.isFile())
    throw new DunlinError('IO', `this is ${old.isDirectory() ? 'a folder, ' : ''}not a regular file`);
  if (!statSync(dirname(path), { throwIfNoEntry: false }))
    throw new DunlinError('IO', 'its folder does not exist');
  // A rename would replace even a file that may not be written.
  accessSync(old ? path : dirname(path), constants.W_OK);

  // The dot hides it from globs, such as one in the very query that is being written.
  const draft = join(dirname(path), `.dunlin-${crypto.randomUUID()}.tmp`);
  let file: FileHandle | undefined;
  const discard = async () => {
    await file?.close().catch(() => {});
    rmSync(draft, { force: true });
    drafts.delete(draft);
    if (drafts.size === 0) process.off('exit', removeDrafts);
  };
  // A stream whose own step fails is never told to abort.
  const orDiscard = (step: Promise<void>) =>
    step.catch(async (thrown: unknown) => {
      await discard();
      throw thrown;
    });
  const create = async () => {
    file = await open(draft, 'wx', old ? old.mode & PERMISSION_BITS : undefined);
    if (old) await file.chmod(old.mode & PERMISSION_BITS);
  };
  const commit = async () => {
    await file?.datasync();
    await file?.close();
    await rename(draft, path);
  };
  if (drafts.size === 0) process.on('exit', removeDrafts);
  drafts.add(draft);
  return new WritableStream({
    start: () => orDiscard(create()),
    write: (bytes) => orDiscard((file as FileHandle).writeFile(bytes)),
    close: () => commit().finally(discard),
    abort: discard,
  });
}
