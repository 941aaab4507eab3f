import { kindIdOf, metadataOf } from '../kube/object.js';
import type { Kind } from '../kube/kinds.js';
import { Resource } from '../state/resource.js';
import type { Trim } from '../state/trim.js';

/**
 * Pods are nearly all of what is listed, and their `managedFields` take longer to parse than the rest of them. These can
 * be passed over, unless a user's policy reads them, which shows in what trimming keeps.
 */
export function maySkipManagedFields(kind: Kind, trim: Trim): boolean {
  if (kindIdOf(kind) !== 'Pod') return false;
  const kept = trim(new Resource({ apiVersion: 'v1', kind: 'Pod', metadata: { managedFields: [{}] } }));
  return kept === undefined || metadataOf(kept.object).managedFields === undefined;
}
