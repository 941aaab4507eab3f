/** V8 paces its collections by the machine's memory, and a webhook should stay small on a large node too. */
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/** A collection pauses every review, so there is at most one for this many bytes. */
const BYTES_PER_COLLECTION = 16 * 2 ** 20;

let collect: (() => void) | undefined;
let discarded = 0;

export function keepHeapSmall(): void {
  // Left to itself, V8 lets the heap grow to four times what is live before it collects.
  setFlagsFromString('--heap-growing-percent=30');
  // The first list keeps most of what it reads. V8 would learn from that to put each review's garbage in the old heap.
  setFlagsFromString('--no-allocation-site-pretenuring');
  // So little of a review survives that waking other threads costs more than they save.
  setFlagsFromString('--no-parallel-scavenge');
}

/** Call when a large body has been answered. It leaves several times its size in garbage. */
export function discard(bytes: number): void {
  if ((discarded += bytes) < BYTES_PER_COLLECTION) return;
  discarded = 0;
  if (!collect) {
    // The flag takes effect only in contexts made after it is set.
    setFlagsFromString('--expose-gc');
    collect = runInNewContext('gc') as () => void;
  }
  // The request still holds its body until this turn ends.
  setImmediate(collect);
}
