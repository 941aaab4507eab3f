import type { Carrier } from './carriers/carrier.js';
import type { Unchecked } from './embedded.js';
import type { NodeDescription } from './node-description.js';
import type { NodeFile } from './node-file.js';
import type { Cursor } from './origin.js';

/** A document that describes nodes only together with the others of its carrier, as a kOps InstanceGroup does. */
export interface JointDocument {
  readonly together: NonNullable<Carrier['together']>;
  readonly document: Cursor;
}

/** What one document or file says about kubelets and runtimes. */
export interface SourceContents {
  /** The nodes that it describes by itself. */
  readonly descriptions: readonly NodeDescription[];
  /** Files that have yet to be paired with the other files of their node. */
  readonly nodeFiles: readonly NodeFile[];
  readonly jointDocuments: readonly JointDocument[];
  /** The cgroups that it creates, if it is a script or a unit of any service. */
  readonly createdCgroups?: readonly string[];
  readonly unchecked?: Unchecked;
}
