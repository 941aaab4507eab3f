import { withEdits } from '../../src/engine/edit.js';
import type { Context, Finding } from '../../src/engine/policy.js';
import { fieldOf, type Claim } from '../../src/kube/claims.js';
import { freePortAfter } from '../../src/scheduling/host-ports/free-port.js';
import type { Shortfall } from '../../src/scheduling/host-ports/shortfall.js';
import type { JudgedPods } from '../../src/scheduling/judged.js';

/** More ports than this are a range, which is of use only as a whole. */
const MOST_PORTS = 10;

/**
 * Moves a claim that somebody else is certain to have. On the host network the process itself chooses the port, and
 * no edit of the manifest moves it.
 */
export function anotherPort(
  claim: Claim,
  pods: JudgedPods,
  shortfall: Shortfall,
  context: Context,
): Pick<Finding, 'edits'> {
  return withEdits(context, () => {
    const { spec, specPath, claims, replicas } = pods.podSet;
    const { caveat = 'not-edge', blockers, eligible } = shortfall;
    const hasTooFewNodes = blockers.size === 0 || (eligible !== undefined && replicas > eligible.length);
    if ((spec.hostNetwork ?? false) !== false || caveat !== 'not-edge' || hasTooFewNodes) return [];
    const value = claims.length > MOST_PORTS ? undefined : freePortAfter(claim, pods.podSet, pods.judged.cluster);
    return value === undefined ? [] : [{ op: 'set', path: [...specPath, ...fieldOf(claim)], value }];
  });
}
