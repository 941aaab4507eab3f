import type { Address } from '../../kube/claims.js';
import type { Identity } from '../../kube/object.js';
import type { Placement } from '../../kube/placement.js';
import type { PodSet } from '../../kube/workloads/pod-set.js';

/**
 * Why an obstacle might give way. `evicted`: the newcomer outranks it. `just-admitted`: it may never be stored.
 * `passing`: a CronJob, or a pod that its owner no longer wants there. `priority`: a class is not known.
 */
export type Doubt = 'evicted' | 'just-admitted' | 'passing' | 'priority';

/** Another workload's hold on a port, or wish for one. */
export interface Obstacle {
  readonly who: Identity;
  readonly claims: readonly Address[];
  readonly doubt: Doubt | undefined;
  /** It has a pod on the node, rather than a claim to it. */
  readonly placed: boolean;
}

/** A demand whose pods do not all have a node yet. */
export interface Rival extends Obstacle {
  readonly podSet: PodSet;
  readonly placement: Placement;
  /** It has no choice of node: it is a daemon, or is pinned. */
  readonly fixed: boolean;
  /** The key that its placed pods are found under. Undefined when they are not to be counted. */
  readonly podsKey: string | undefined;
}

/** Whether any of them is sure to stay. */
export function isFirm(obstacles: Iterable<Obstacle>): boolean {
  for (const { doubt } of obstacles) if (!doubt) return true;
  return false;
}

export function doubtAmong(obstacles: Iterable<Obstacle>): Doubt | undefined {
  for (const { doubt } of obstacles) if (doubt) return doubt;
  return undefined;
}
