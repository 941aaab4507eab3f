import type { Policy } from '../src/engine/policy.js';
import antiAffinityRollout from './anti-affinity-rollout/policy.js';
import hostNetworkPortMismatch from './host-network-port-mismatch/policy.js';
import hostPortBind from './host-port-bind/policy.js';
import hostPortConflict from './host-port-conflict/policy.js';
import hostPortLeftovers from './host-port-leftovers/policy.js';
import hostPortRollout from './host-port-rollout/policy.js';
import kubeletCgroupDriver from './kubelet-cgroup-driver/policy.js';
import kubeletFailover from './kubelet-failover/policy.js';
import kubeletReservedSizing from './kubelet-reserved-sizing/policy.js';
import podUnschedulable from './pod-unschedulable/policy.js';
import runkConfig from './runk-config/policy.js';
import runkRbac from './runk-rbac/policy.js';

export const builtInPolicies: readonly Policy[] = [
  hostNetworkPortMismatch,
  hostPortConflict,
  hostPortRollout,
  hostPortLeftovers,
  kubeletReservedSizing,
  kubeletCgroupDriver,
  kubeletFailover,
  runkRbac,
  runkConfig,
  hostPortBind,
  podUnschedulable,
  antiAffinityRollout,
];

/** Only these are known to give the same findings on a trimmed object as on the whole one. */
export const isBuiltIn = ({ id }: Policy): boolean => builtInPolicies.some((each) => each.id === id);
