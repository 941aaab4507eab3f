/** Sorts a pod's ports by who is in their way, so that a range of thousands is described once. */
import type { Claim } from '../../src/kube/claims.js';
import type { Blocker } from '../../src/scheduling/host-ports/blocker.js';
import type { Named, Shortfall } from '../../src/scheduling/host-ports/shortfall.js';
import { remember } from '../../src/text/memo.js';

/** Each with the nodes on which it is in the way. */
export type Blockers = readonly (readonly [Blocker, readonly Named[]])[];

export interface BlockedPorts {
  readonly claims: Claim[];
  readonly blockers: Blockers;
}

/** If nobody else has any of the ports, the pods are only in each other's way, and the first port stands for all. */
export function blockedPorts(claims: readonly Claim[], blockers: Shortfall['blockers']): BlockedPorts[] {
  const all = [...blockers];
  const portSets = [...new Map(all.map(([{ ports }]) => [ports.key, ports])).values()];
  const groups = new Map<string, BlockedPorts>();
  const distinct = [...new Map(claims.map((claim) => [claim.id + claim.hostIP, claim])).values()];
  for (const claim of distinct) {
    const blocking = portSets.map((ports) => Number(ports.blocks(claim))).join('');
    if (!blocking.includes('1')) continue;
    const makeGroup = (): BlockedPorts => ({
      claims: [],
      blockers: all.filter(([{ ports }]) => ports.blocks(claim)),
    });
    remember(groups, blocking, makeGroup).claims.push(claim);
  }
  return groups.size > 0 ? [...groups.values()] : [{ claims: distinct.slice(0, 1), blockers: [] }];
}
