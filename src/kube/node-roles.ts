import { KUBEEDGE } from './nodes.js';
import { liesInside } from './placement.js';
import { equals, type Term } from './selector.js';

/** Each role is a list of terms; a node that matches any of them has it. */
export interface NodeRoles {
  /** Edge nodes are a fixed fleet, where no autoscaler comes to the rescue. */
  readonly edge: readonly Term[];
  /** These nodes run every pod on the host network, whatever its manifest says. */
  readonly hostNetworkOnly: readonly Term[];
}

export const OLD_KUBEEDGE: Term = [equals(KUBEEDGE, 'old')];

/** The built-in roles, with the selectors from the settings added. */
export function nodeRoles(edge: readonly Term[] = [], hostNetworkOnly: readonly Term[] = []): NodeRoles {
  return {
    edge: [
      [{ key: 'node-role.kubernetes.io/edge', operator: 'Exists', values: [] }],
      [equals('openyurt.io/is-edge-worker', 'true')],
      [equals('superedge.io/node-edge', 'enable')],
      [equals('superedge.io/edge-node', 'enable')],
      [{ key: KUBEEDGE, operator: 'Exists', values: [] }],
      ...edge,
    ],
    hostNetworkOnly: [OLD_KUBEEDGE, [equals('landfall.dev/host-network-only', 'true')], ...hostNetworkOnly],
  };
}

/** Whether these terms can only ever match edge nodes. */
export function selectsEdge(terms: readonly Term[], roles: NodeRoles): boolean {
  return liesInside(terms, roles.edge);
}
