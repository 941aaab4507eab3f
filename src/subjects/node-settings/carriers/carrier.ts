import type { Fields } from '../../../text/value.js';
import type { Embedded } from '../embedded.js';
import type { Cursor } from '../origin.js';
import type { Part } from '../parts.js';
import type { Plan } from '../plan.js';

/** A reader for one kind of document. It has one of `plans`, `parts` and `together`. */
export interface Carrier {
  /** The nodes of a document that is complete in itself. */
  readonly plans?: (document: Cursor, embedded: Embedded) => Plan[];
  /** For a document that is one of a node's files. */
  readonly parts?: (document: Cursor, embedded: Embedded) => Part[];
  /** The nodes of all this carrier's documents in a set, where they build on each other. */
  readonly together?: (documents: readonly Cursor[]) => Plan[];
  /** For an API object: the fields that say the same about the kubelet, and nothing else. */
  readonly redact?: (document: Cursor, embedded: Embedded) => Fields;
}
