#!/usr/bin/env node
/**
 * Starts the bundled command from the bytecode that the build left beside it, which halves a short run. V8 sets aside
 * bytecode from another version of itself, and compiles the text as usual.
 */
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { Script } from 'node:vm';

const bundle = path.join(__dirname, 'command.cjs');
export const bytecode = path.join(__dirname, 'command.bytecode');

export const script = new Script(`(function (require, __filename) {${readFileSync(bundle, 'utf8')}\n})`, {
  filename: bundle,
  cachedData: existsSync(bytecode) ? readFileSync(bytecode) : undefined,
});

const load = createRequire(bundle);
// Node.js applies a source map only to a file that it has loaded itself.
if (process.sourceMapsEnabled) load(bundle);
else (script.runInThisContext() as (require: NodeJS.Require, filename: string) => void)(load, bundle);
