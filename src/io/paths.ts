/** Paths on this machine's disk. */
import { existsSync, realpathSync, statSync } from 'node:fs';
import path from 'node:path';

/** With `/` between folders on every system, as reports and patterns have it. */
export const slashed = (file: string): string => file.replaceAll(path.sep, '/');

/** The way from the folder to the file, with `/` between folders. */
export const pathFrom = (folder: string, file: string): string => slashed(path.relative(folder, file)) || '.';

/** Both paths must be absolute. */
export function isWithin(folder: string, file: string): boolean {
  return file === folder || file.startsWith(folder.endsWith(path.sep) ? folder : folder + path.sep);
}

/** The absolute path with no symbolic links in it, if the file exists. */
export function realPath(file: string): string {
  return existsSync(file) ? realpathSync.native(file) : path.resolve(file);
}

export const isFolder = (file: string): boolean => existsSync(file) && statSync(file).isDirectory();

/** The folder itself, and then each one above it. */
export function foldersAbove(folder: string): string[] {
  const parent = path.dirname(folder);
  return parent === folder ? [folder] : [folder, ...foldersAbove(parent)];
}
