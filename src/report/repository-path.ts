/** GitHub takes the path of an annotation or an alert from the top of the repository, wherever the command ran. */
import path from 'node:path';
import { isWithin, pathFrom } from '../io/paths.js';
import { workTreeAround } from '../io/work-tree.js';

/** Gives a function that names a file from the top of the current git work tree. Any other file keeps its name. */
export function repositoryPaths(): (file: string) => string {
  const top = workTreeAround(process.cwd());
  return (file) =>
    top !== undefined && file !== '-' && isWithin(top, path.resolve(file)) ? pathFrom(top, file) : file;
}
