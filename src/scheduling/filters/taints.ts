/** The scheduler's TaintToleration and NodeUnschedulable plugins. A node's cordon is among its taints. */
import { CORDON, NOT_READY, UNREACHABLE, type Taint } from '../../kube/nodes.js';
import type { Placement } from '../../kube/placement.js';
import { PASSES, type NodeFilter, type Rejection } from './filter.js';

/** Taints that say a node is away for now. Edge nodes often are. */
const OFFLINE = new Set([CORDON, NOT_READY, UNREACHABLE]);

function isTolerated(taint: Taint, { tolerations, bypassesScheduler }: Placement): boolean {
  // The kubelet checks only NoExecute taints.
  if (bypassesScheduler && taint.effect === 'NoSchedule') return true;
  return tolerations.some(
    ({ key = taint.key, value = taint.value, effect = taint.effect }) =>
      key === taint.key && value === taint.value && effect === taint.effect,
  );
}

function rejectionFor({ key, value }: Taint): Rejection {
  return {
    reason: key === CORDON ? 'node(s) were unschedulable' : `node(s) had untolerated taint {${key}: ${value}}`,
    uncertainty: OFFLINE.has(key) ? 'offline' : undefined,
  };
}

export const taints: NodeFilter = {
  looksAt: 'node',
  prepare: (placement) => (node) =>
    node.taints.length === 0 ? PASSES : node.taints.filter((taint) => !isTolerated(taint, placement)).map(rejectionFor),
};
