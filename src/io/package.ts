import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';

/** A file that ships in the package, by its path from the package's root. */
export function readPackaged(file: string): string {
  const root = path.dirname(createRequire(import.meta.url).resolve('landfall/package.json'));
  return readFileSync(path.join(root, file), 'utf8');
}

export function version(): string {
  return (JSON.parse(readPackaged('package.json')) as { version: string }).version;
}
