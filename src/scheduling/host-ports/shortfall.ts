/** Whether a pod set's pods all find a node with their ports free. */
import type { NodeRoles } from '../../kube/node-roles.js';
import type { Contest } from './contest.js';
import { fleetShortfall } from './fleet-shortfall.js';
import type { Doubt, Obstacle } from './obstacle.js';
import { provenShortfall } from './proven-shortfall.js';

/** Why a shortfall might not come about, or might not last. */
export type Caveat = Doubt | 'offline' | 'not-edge' | 'takes-turns';

interface Named {
  readonly name: string;
}

export interface Shortfall {
  /** Pods that find no node. */
  readonly missing: number;
  /** Undefined when the nodes are not known. */
  readonly eligible: readonly Named[] | undefined;
  readonly offline: readonly Named[];
  readonly allEdge: boolean;
  /** Who is in the way, and on which nodes. No nodes for a rival that has its pick of them. */
  readonly obstacles: ReadonlyMap<Obstacle, readonly Named[]>;
  /** The search stopped once the verdict was certain, so there may be more obstacles. */
  readonly isPartial: boolean;
  /** Undefined when the failure is certain. */
  readonly caveat: Caveat | undefined;
}

/** For an update. It tells whether the template changes, so that the pods that run now must find a node again. */
export type ReplacesPods = () => boolean;

export function shortfallOf(contest: Contest, roles: NodeRoles, update?: ReplacesPods): Shortfall | undefined {
  const { placement, claims, replicas } = contest.podSet;
  if (!placement || claims.length === 0 || replicas === 0) return undefined;
  if (contest.isUncontested && replicas === 1) return undefined;
  const { nodes } = contest.cluster;
  return nodes ? fleetShortfall(contest, placement, nodes, roles, update) : provenShortfall(contest, placement, roles);
}
