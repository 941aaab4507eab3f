import { pathToFileURL } from 'node:url';

/** The build keeps this in a file of its own, because code that starts from bytecode cannot call `import()`. */
export function importFile(file: string): Promise<unknown> {
  return import(pathToFileURL(file).href);
}
