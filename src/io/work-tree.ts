import { existsSync } from 'node:fs';
import path from 'node:path';

/** The top of the git work tree that holds a folder, whose path must be absolute. It does not need git to be installed. */
export function workTreeAround(folder: string): string | undefined {
  if (existsSync(path.join(folder, '.git'))) return folder;
  const parent = path.dirname(folder);
  return parent === folder ? undefined : workTreeAround(parent);
}
