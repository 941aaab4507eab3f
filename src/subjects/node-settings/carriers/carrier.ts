import type { Embedded } from '../embedded.js';
import type { Cursor } from '../origin.js';
import type { NodeFile } from '../node-file.js';
import type { NodeDescription } from '../node-description.js';

/** A reader for one kind of document. It has exactly one of these functions. */
export interface Carrier {
  /** The nodes of a document that is complete in itself. */
  readonly descriptions?: (document: Cursor, embedded: Embedded) => NodeDescription[];
  /** For a document that is one of a node's files. */
  readonly nodeFiles?: (document: Cursor, embedded: Embedded) => NodeFile[];
  /** The nodes of all this carrier's documents in a set, where they build on each other. */
  readonly together?: (documents: readonly Cursor[]) => NodeDescription[];
}
