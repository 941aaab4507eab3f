/** Writes to standard output and standard error, either of which may be full, blocked or closed. */
import { fstatSync, writeFileSync } from 'node:fs';
import { InputError, reasonOf } from './read.js';

/** Writes a command's result to standard output. */
export function print(text: string): void {
  const { stdout } = process;
  const target = fstatSync(stdout.fd);
  if (stdout.isTTY || target.isFIFO() || target.isSocket()) {
    stdout.write(text);
    return;
  }
  try {
    // When a disk fills up part way through, `stdout.write` drops the rest and reports no error.
    writeFileSync(stdout.fd, text);
  } catch (error) {
    throw new InputError(`cannot write the output: ${reasonOf(error)}`);
  }
}

/** How many characters may wait in memory for a reader that has fallen behind. */
const BACKLOG_LIMIT = 4 * 2 ** 20;

/** Writes text that is better lost than waited for, such as a log line. Calls `onDropped` if it is lost. */
export function writeOrDrop(stream: NodeJS.WriteStream, text: string, onDropped?: () => void): void {
  if (stream.writableLength > BACKLOG_LIMIT) onDropped?.();
  else stream.write(text, (error) => error && onDropped?.());
}

/** Resolves once all that was written has left the process, or has failed to. */
export async function flushed(): Promise<void> {
  await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done))));
}
